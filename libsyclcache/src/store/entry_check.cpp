#include "store/entry_check.hpp"

#include "os/bytes.hpp"
#include "os/text.hpp"

#include <algorithm>

namespace syclcache {
namespace {

/// Small enough to be hashed while it is still in the processor's cache.
constexpr std::uint64_t check_piece_size = 256 << 10;

/// Decodes nothing, since a million empty fields would take far more memory than bytes.
void check_fields(std::string_view encoded) {
  for (ByteReader reader(encoded); !reader.at_end();) {
    take_field(reader);
  }
}

} // namespace

void EntryCheck::add(std::string_view piece) {
  if (!header_) {
    const std::string_view part = piece.substr(0, sizeof(EntryHeader) - start_.size());
    start_ += part;
    position_ += part.size();
    piece.remove_prefix(part.size());
    if (start_.size() < sizeof(EntryHeader)) {
      return;
    }
    header_ = EntryHeader::parse(start_, size_, key_);
  }
  if (!add_to_sections(*header_, piece).empty()) {
    throw FormatError(concat("the file has more than its ", header_->file_size(), " bytes"));
  }
}

/// Returns what lies beyond the last one.
std::string_view EntryCheck::add_to_sections(const EntryHeader& header, std::string_view piece) {
  struct Extent {
    std::uint64_t end;
    const Digest& digest;
    std::string_view name;
  };
  const Extent extents[] = {{header.details_offset(), header.key_digest, "key"},
                            {header.binary_offset(), header.details_digest, "details"},
                            {header.inputs_offset(), header.binary_digest, "binary"},
                            {header.file_size(), header.inputs_digest, "recorded inputs"}};
  for (; section_ < std::size(extents); ++section_) {
    const Extent& extent = extents[section_];
    const std::string_view part = piece.substr(0, extent.end - position_);
    if (position_ < header.binary_offset()) {
      start_ += part;
    }
    position_ += part.size();
    piece.remove_prefix(part.size());
    if (position_ < extent.end) {
      if (!part.empty()) {
        (digester_ ? *digester_ : digester_.emplace()).add(part);
      }
      break;
    }
    if (digest_of_section(part) != extent.digest) {
      throw FormatError(concat("the checksum of the ", extent.name, " is wrong"));
    }
  }
  return piece;
}

Digest EntryCheck::digest_of_section(std::string_view last_part) {
  if (!digester_) {
    return Digest::of(last_part);
  }
  digester_->add(last_part);
  const Digest digest = digester_->take();
  digester_.reset();
  return digest;
}

EntryHeader EntryCheck::finish() const {
  const EntryHeader header = EntryHeader::parse(start_, position_, key_);
  check_fields(encoded_key());
  check_fields(encoded_details());
  return header;
}

std::string_view EntryCheck::encoded_key() const {
  return std::string_view(start_).substr(sizeof(EntryHeader), header_.value().key_size);
}

std::string_view EntryCheck::encoded_details() const {
  return std::string_view(start_).substr(header_.value().details_offset());
}

EntrySummary EntryCheck::summary() const {
  return {decode_fields(encoded_key()), decode_details(encoded_details()),
          header_.value().binary_size, header_.value().inputs_size};
}

EntryHeader check_file(EntryCheck& check, const os::File& file, std::uint64_t size) {
  Buffer buffer(std::min(size, check_piece_size));
  for (std::uint64_t offset = 0; offset < size; offset += buffer.size()) {
    const auto piece = buffer.span().first(std::min<std::uint64_t>(buffer.size(), size - offset));
    file.read_exactly(piece, offset);
    check.add({piece.data(), piece.size()});
  }
  return check.finish();
}

void verify_entry(const os::File& file, std::uint64_t size, const Digest& key) {
  EntryCheck check(size, key);
  check_file(check, file, size);
}

} // namespace syclcache
