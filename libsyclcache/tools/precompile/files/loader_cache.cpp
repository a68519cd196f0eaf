#include "precompile/files/loader_cache.hpp"

#include "image/c_string.hpp"
#include "os/bytes.hpp"

#include <climits>
#include <cstdint>

namespace syclcache {
namespace {

struct LoaderCacheRecord {
  std::uint32_t flags;
  /// Both count from the start of the header.
  std::uint32_t name;
  std::uint32_t path;
  std::uint32_t unused;
  std::uint64_t cpu_features;
};

/// Records can share their text, so one of any length would let a small file fill the memory.
std::string_view path_at(std::string_view cache, std::size_t offset) {
  return c_string_at(ByteReader(cache.substr(0, offset + PATH_MAX)).skip(offset));
}

} // namespace

LoaderCache parse_loader_cache(std::string_view bytes) {
  constexpr std::string_view magic = "glibc-ld.so.cache1.1";
  constexpr std::size_t rest_of_header = 24;
  constexpr std::uint32_t x86_64_glibc = 0x0303;
  LoaderCache cache;
  try {
    // Before glibc 2.32, a table in an older format comes first.
    bytes = bytes.substr(std::min(bytes.find(magic), bytes.size()));
    ByteReader reader(bytes);
    const auto count = reader.skip(magic.size()).read<std::uint32_t>();
    reader.skip(rest_of_header);
    for (std::uint32_t index = 0; index < count; ++index) {
      const auto record = reader.read<LoaderCacheRecord>();
      if (record.flags == x86_64_glibc && record.cpu_features == 0) {
        cache.emplace(path_at(bytes, record.name), path_at(bytes, record.path));
      }
    }
  } catch (const FormatError&) {
    return cache;
  }
  return cache;
}

} // namespace syclcache
