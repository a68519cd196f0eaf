#include "admin/dpcpp/hash.hpp"

#include "os/bytes.hpp"

#include <cstdint>

namespace syclcache::admin::dpcpp {

// The algorithm is Austin Appleby's MurmurHash64A.
std::string folder_name_for(std::string_view key_part) {
  constexpr std::uint64_t seed = 0xc70f6907;
  constexpr std::uint64_t factor = 0xc6a4a7935bd1e995;
  const auto fold = [](std::uint64_t value) { return value ^ (value >> 47); };

  std::uint64_t hash = seed ^ (key_part.size() * factor);
  ByteReader reader(key_part);
  while (reader.remaining() >= sizeof(std::uint64_t)) {
    hash = (hash ^ (fold(reader.read<std::uint64_t>() * factor) * factor)) * factor;
  }
  if (const std::string_view rest = reader.take(reader.remaining()); !rest.empty()) {
    std::uint64_t tail = 0;
    rest.copy(reinterpret_cast<char*>(&tail), rest.size());
    hash = (hash ^ tail) * factor;
  }
  return std::to_string(fold(fold(hash) * factor));
}

} // namespace syclcache::admin::dpcpp
