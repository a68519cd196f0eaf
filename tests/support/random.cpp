#include "support/random.hpp"

#include "os/bytes.hpp"
#include "os/environment.hpp"
#include "os/machine.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <cstdio>

namespace syclcache::test {
namespace {

std::uint64_t choose_seed() {
  const auto given = os::value_of(os::current_environment(), "SYCLCACHE_TEST_SEED");
  const auto seed = given ? parse_unsigned(*given) : is_long_mode() ? os::random_number() : 1;
  if (!seed) {
    throw std::invalid_argument(concat("SYCLCACHE_TEST_SEED is '", *given, "'. Give a number."));
  }
  std::puts(concat("To repeat this run, set SYCLCACHE_TEST_SEED=", *seed).c_str());
  std::fflush(stdout);
  return *seed;
}

std::uint64_t seed_of(std::uint64_t stream) {
  static const std::uint64_t seed = choose_seed();
  // Far apart, so that the next seed's streams are not this one's again.
  return seed + (stream << 32);
}

} // namespace

bool is_long_mode() {
  static const bool is_long = os::value_of(os::current_environment(), "SYCLCACHE_TEST_LONG") == "1";
  return is_long;
}

Random::Random(std::uint64_t stream) : engine_(seed_of(stream)) {}

std::size_t Random::size(std::size_t most) {
  const std::size_t end = std::size_t{2} << below(std::bit_width(most | 1));
  return below(std::min(end, most + 1));
}

std::string Random::bytes(std::size_t count) {
  std::string bytes;
  while (bytes.size() < count) {
    bytes += bytes_of(any());
  }
  bytes.resize(count);
  return bytes;
}

std::string Random::text(std::size_t count, std::string_view alphabet) {
  std::string text(count, '\0');
  std::ranges::generate(text, [&] { return pick(alphabet); });
  return text;
}

} // namespace syclcache::test
