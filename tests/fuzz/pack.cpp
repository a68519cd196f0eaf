// The input is a manifest, or a pack with or without its compression.
#include "config/units.hpp"
#include "fuzz/harness/scratch.hpp"
#include "fuzz/harness/target.hpp"
#include "os/compression.hpp"
#include "store/layout.hpp"
#include "transfer/pack/format.hpp"

#include <algorithm>
#include <numeric>

namespace syclcache::fuzz {
namespace {

using namespace transfer;

void check_manifest(std::string_view text) {
  const auto decode = [](std::string_view json) {
    return attempt(
               [&] { return attempt<InvalidValue>([&] { return decode_manifest(json, "p"); }); })
        .value_or(std::nullopt);
  };
  if (const auto manifest = decode(text)) {
    const auto again = decode(encode_manifest(*manifest));
    expect(again && again->entries == manifest->entries &&
               again->disk_size == manifest->disk_size && again->has_inputs == manifest->has_inputs,
           "a manifest reads back");
  }
  if (const auto count = attempt([&] { return decode_pack_end(text); })) {
    expect(decode_pack_end(encode_pack_end(*count)) == *count, "the end reads back");
  }
}

/// Gives each block that looks like a tar header its checksum.
std::string with_tar_checksums(std::string tar) {
  constexpr std::size_t block = 512;
  constexpr std::size_t checksum_offset = 148;
  constexpr std::size_t magic_offset = 257;
  for (std::size_t start = 0; start + block <= tar.size(); start += block) {
    const std::string_view header = std::string_view(tar).substr(start, block);
    if (header.substr(magic_offset).starts_with("ustar")) {
      char* const field = &tar[start + checksum_offset];
      std::fill_n(field, 8, ' ');
      unsigned sum = std::accumulate(header.begin(), header.end(), 0U, [](unsigned all, char byte) {
        return all + static_cast<unsigned char>(byte);
      });
      for (int digit = 5; digit >= 0; --digit, sum /= 8) {
        field[digit] = static_cast<char>('0' + sum % 8);
      }
    }
  }
  return tar;
}

void read_to_end(PackReader& reader) {
  // A manifest may announce terabytes, and a sparse member deliver them. Importing weighs that
  // against the cache's limit; here there is only time to spend.
  constexpr std::uint64_t patience = 1 << 20;
  std::uint64_t count = 0;
  std::uint64_t announced = 0;
  while (const auto entry = reader.next()) {
    announced += disk_size(entry->size);
    expect(++count <= reader.manifest().entries && entry->size <= announced &&
               announced <= reader.manifest().disk_size,
           "a pack yields no more than its manifest announces");
    expect(key_of_member(member_name(entry->key)) == entry->key, "a key has one name");
    if (announced > patience) {
      return;
    }
    std::uint64_t size = 0;
    for (std::string_view piece = reader.read(); !piece.empty(); piece = reader.read()) {
      size += piece.size();
      expect(size <= entry->size, "a member is no longer than it claims");
    }
  }
}

void fuzz_pack(std::string_view input) {
  if (input.starts_with('{')) {
    check_manifest(input);
    return;
  }
  const std::string path =
      scratch_file("pack", is_compressed(input) ? input : with_tar_checksums(std::string(input)));
  std::optional<PackReader> reader;
  if (accepts<InvalidValue>([&] { reader.emplace(path); })) {
    accepts<DamagedPack>([&] { read_to_end(*reader); });
  }
}

const FuzzTarget pack_target("pack", fuzz_pack);

} // namespace
} // namespace syclcache::fuzz
