#pragma once

#include <cstdint>
#include <iterator>
#include <random>
#include <string>
#include <string_view>

namespace syclcache::test {

/// Whether SYCLCACHE_TEST_LONG=1 asks for tests that take minutes.
bool is_long_mode();

/// Chance that can be repeated. The seed is SYCLCACHE_TEST_SEED, or else always the same, but new
/// on each run in the long mode. It is printed at its first use, so a test that crashes has told
/// it.
class Random {
public:
  /// Those with different `stream` numbers are independent of each other.
  explicit Random(std::uint64_t stream = 0);

  std::uint64_t any() { return engine_(); }
  std::uint64_t below(std::uint64_t end) { return any() % end; }
  bool one_in(std::uint64_t count) { return below(count) == 0; }

  /// Up to `most`, with small sizes as likely as large ones: 0 to 1 as much as 512 to 1023.
  std::size_t size(std::size_t most);

  std::string bytes(std::size_t count);
  std::string text(std::size_t count, std::string_view alphabet);

  template <class Choices>
  const auto& pick(const Choices& choices) {
    return choices[below(std::size(choices))];
  }

private:
  std::mt19937_64 engine_;
};

} // namespace syclcache::test
