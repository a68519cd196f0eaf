#include "admin/disclosure.hpp"

#include "intel/zebin.hpp"
#include "key/key.hpp"
#include "store/layout.hpp"

#include <algorithm>

namespace syclcache::admin {

bool may_hold_ir(const os::File& entry, const EntryHeader& header) {
  const auto read = [&entry](std::uint64_t offset, std::uint64_t size) {
    std::string bytes(size, '\0');
    entry.read_exactly(bytes, offset);
    return bytes;
  };
  // A program's own key holds its short texts as they are, and its source may be one of them.
  const Fields key_fields = decode_fields(read(sizeof header, header.key_size));
  if (value_of(key_fields, key_field::api) == "custom") {
    return true;
  }
  const std::uint64_t start_size =
      std::min<std::uint64_t>(header.binary_size, gpu_binary_start_size);
  return !starts_as_gpu_binary(read(header.binary_offset(), start_size)) ||
         !is_machine_code_without_its_ir(read(header.binary_offset(), header.binary_size));
}

bool may_hold_ir(const std::string& root, const Digest& key) {
  try {
    const auto file = os::File::open(entry_path(root, key), os::Links::Refuse);
    if (!file) {
      return false;
    }
    std::string start(sizeof(EntryHeader), '\0');
    file->read_exactly(start, 0);
    return may_hold_ir(*file, EntryHeader::parse(start, file->status().size, key));
  } catch (const std::runtime_error&) {
    return false;
  }
}

} // namespace syclcache::admin
