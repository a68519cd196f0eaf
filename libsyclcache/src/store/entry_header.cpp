#include "store/entry_header.hpp"

#include "os/bytes.hpp"
#include "os/text.hpp"

#include <cstddef>

namespace syclcache {
namespace {

constexpr std::uint32_t format_version = 1;

Digest digest_of_header(const EntryHeader& header) {
  return Digest::of(bytes_of(header).substr(0, offsetof(EntryHeader, header_digest)));
}

} // namespace

EntryHeader EntryHeader::parse(std::string_view start, std::optional<std::uint64_t> size,
                               const std::optional<Digest>& key) {
  if (start.size() < sizeof(EntryHeader)) {
    throw FormatError(size.value_or(start.size()) == 0 ? "the file is empty"
                                                       : "the file ends inside its header");
  }
  const auto header = ByteReader(start).read<EntryHeader>();
  if (bytes_of(header.signature) != entry_signature) {
    throw FormatError("the file does not start as an entry does");
  }
  if (digest_of_header(header) != header.header_digest) {
    throw FormatError("the checksum of the header is wrong");
  }
  if (header.version != format_version) {
    throw FormatError(concat("format version ", header.version, " does not belong here"));
  }
  if (!header.sizes_are_possible()) {
    throw FormatError("the header gives an impossible length");
  }
  if (size && header.file_size() != *size) {
    throw FormatError(concat("the file has ", *size, " bytes instead of ", header.file_size()));
  }
  if (key && header.key_digest != *key) {
    throw FormatError(concat("the file holds the entry of another key, ", header.key_digest.hex()));
  }
  return header;
}

void EntryHeader::seal() {
  entry_signature.copy(signature.data(), signature.size());
  version = format_version;
  header_digest = digest_of_header(*this);
}

bool EntryHeader::sizes_are_possible() const {
  return key_size <= max_entry_text_size && details_size <= max_entry_text_size &&
         binary_size > 0 && binary_size <= max_entry_code_size &&
         inputs_size <= max_entry_code_size;
}

} // namespace syclcache
