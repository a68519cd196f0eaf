#include "store/entry.hpp"

#include "os/bytes.hpp"
#include "os/compression.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <cstddef>

// This is format version 1 of an entry. Integers are little-endian, and nothing is padded.
//
//   entry   := header key details binary inputs
//   header  := the 120 bytes of EntryHeader
//   key     := fields (key/fields.hpp); their digest is the entry's name
//   details := fields; see encode_details(). A reader skips names that it does not know
//   binary  := what the driver loads; never empty
//   inputs  := nothing, or a zstd frame of a recorded request (key/request.cpp)
//
// The header has a digest of each section and of itself, so every byte is covered, and a reader
// can check just the sections that it needs.
namespace syclcache {
namespace {

constexpr std::uint32_t format_version = 1;

Digest digest_of_header(const EntryHeader& header) {
  return Digest::of(bytes_of(header).substr(0, offsetof(EntryHeader, header_digest)));
}

std::string_view checked(std::string_view section, const Digest& digest, std::string_view what) {
  if (Digest::of(section) != digest) {
    throw FormatError(concat("the checksum of the ", what, " is wrong"));
  }
  return section;
}

/// Reads the sections of an entry, after checking its header.
class EntryReader {
public:
  EntryReader(const os::File& file, std::uint64_t size, const Digest& key) : file_(file) {
    first_size_ = file.read_at({first_.data(), std::min<std::uint64_t>(size, first_.size())}, 0);
    header_ = EntryHeader::parse({first_.data(), first_size_}, size, key);
  }

  const EntryHeader& header() const { return header_; }

  /// Fills `bytes` from the file, reusing whatever was read together with the header.
  void read(std::span<char> bytes, std::uint64_t offset) const {
    const std::string_view first(first_.data(), first_size_);
    const std::size_t known =
        offset < first.size() ? first.copy(bytes.data(), bytes.size(), offset) : 0;
    file_.read_exactly(bytes.subspan(known), offset + known);
  }

  Buffer read_section(std::uint64_t offset, std::uint64_t size, const Digest& digest,
                      std::string_view what) const {
    Buffer section(size);
    read(section.span(), offset);
    checked(section.view(), digest, what);
    return section;
  }

  Buffer read_inputs() const {
    return read_section(header_.inputs_offset(), header_.inputs_size, header_.inputs_digest,
                        "recorded inputs");
  }

  EntrySummary read_summary() const {
    const Buffer key =
        read_section(sizeof(EntryHeader), header_.key_size, header_.key_digest, "key");
    const Buffer details = read_section(header_.details_offset(), header_.details_size,
                                        header_.details_digest, "details");
    return {decode_fields(key.view()), decode_details(details.view()), header_.binary_size,
            header_.inputs_size};
  }

private:
  const os::File& file_;
  /// One page holds the header, key and details of most entries, so a listing reads no more.
  std::array<char, 4096> first_;
  std::size_t first_size_ = 0;
  EntryHeader header_{};
};

/// A piece of this size is hashed while it is still in the processor's cache.
constexpr std::uint64_t check_piece_size = 256 << 10;

/// Checks that the fields are well formed. It decodes nothing, since a million empty fields would
/// take far more memory than bytes.
void check_fields(std::string_view encoded) {
  for (ByteReader reader(encoded); !reader.at_end();) {
    take_field(reader);
  }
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

std::string encode_details(const EntryDetails& details) {
  std::string encoded;
  append_field(encoded, "created", concat(details.created.time_since_epoch().count()));
  append_field(encoded, "build_time", concat(details.build_time.count()));
  append_field(encoded, "program", details.program);
  if (!details.compiler.empty()) {
    append_field(encoded, "compiler", details.compiler);
  }
  if (details.compiler_files) {
    append_field(encoded, "compiler_files", *details.compiler_files);
  }
  if (details.is_time_net) {
    append_field(encoded, "net_time", "1");
  }
  if (details.replaces_refused) {
    append_field(encoded, "replaces_refused", "1");
  }
  for (const std::string& kernel : details.kernels) {
    append_field(encoded, "kernel", kernel);
  }
  append_field(encoded, "log", details.log);
  if (!details.answers.empty()) {
    append_field(encoded, "answers", details.answers);
  }
  return encoded;
}

EntryDetails decode_details(std::string_view encoded) {
  const auto nanoseconds = [](std::string_view text) {
    return os::Duration(std::min<std::uint64_t>(parse_unsigned(text).value_or(0), INT64_MAX));
  };
  EntryDetails details;
  for (ByteReader reader(encoded); !reader.at_end();) {
    const auto [name, value] = take_field(reader);
    if (name == "created") {
      details.created = os::Time(nanoseconds(value));
    } else if (name == "build_time") {
      details.build_time = nanoseconds(value);
    } else if (name == "program") {
      details.program = value;
    } else if (name == "compiler") {
      details.compiler = value;
    } else if (name == "compiler_files") {
      details.compiler_files = value;
    } else if (name == "net_time") {
      details.is_time_net = true;
    } else if (name == "replaces_refused") {
      details.replaces_refused = true;
    } else if (name == "kernel") {
      details.kernels.emplace_back(value);
    } else if (name == "log") {
      details.log = value;
    } else if (name == "answers") {
      details.answers = value;
    }
  }
  return details;
}

std::string encode_entry(const Key& key, const EntryDetails& details, std::string_view binary,
                         std::string_view recorded_inputs) {
  const std::string encoded_details = encode_details(details);
  const std::string inputs = recorded_inputs.empty() ? std::string() : compress(recorded_inputs);
  EntryHeader header{.key_size = static_cast<std::uint32_t>(
                         std::min<std::uint64_t>(key.encoded().size(), UINT32_MAX)),
                     .details_size = encoded_details.size(),
                     .binary_size = binary.size(),
                     .inputs_size = inputs.size(),
                     .key_digest = key.digest(),
                     .details_digest = Digest::of(encoded_details),
                     .binary_digest = Digest::of(binary),
                     .inputs_digest = Digest::of(inputs)};
  header.seal();
  if (!header.sizes_are_possible() || recorded_inputs.size() > max_entry_code_size) {
    throw FormatError("the binary is empty, or a part of the entry is too large for the format");
  }
  std::string entry;
  entry.reserve(header.file_size());
  entry.append(bytes_of(header)).append(key.encoded()).append(encoded_details);
  entry.append(binary).append(inputs);
  return entry;
}

Entry read_entry(const os::File& file, std::uint64_t size, const Key& key) {
  const EntryReader reader(file, size, key.digest());
  const EntryHeader& header = reader.header();

  // One buffer takes all three sections, shifted so that the binary is aligned.
  constexpr std::size_t alignment = alignof(std::max_align_t);
  const std::size_t shift = alignment - (header.key_size + header.details_size) % alignment;
  Entry entry{.storage = Buffer(shift + header.inputs_offset() - sizeof(EntryHeader))};
  reader.read(entry.storage.span().subspan(shift), sizeof(EntryHeader));

  ByteReader sections(entry.storage.view().substr(shift));
  if (sections.take(header.key_size) != key.encoded()) {
    throw FormatError("the key's fields are not the ones that were asked for");
  }
  entry.details =
      decode_details(checked(sections.take(header.details_size), header.details_digest, "details"));
  entry.binary = checked(sections.take(header.binary_size), header.binary_digest, "binary");
  return entry;
}

EntrySummary read_entry_summary(const os::File& file, std::uint64_t size, const Digest& key) {
  return EntryReader(file, size, key).read_summary();
}

std::string read_recorded_inputs(const os::File& file, std::uint64_t size, const Digest& key) {
  const Buffer frame = EntryReader(file, size, key).read_inputs();
  return frame.empty() ? std::string() : decompress(frame.view(), max_entry_code_size);
}

bool looks_like_entry(const os::File& file) {
  std::array<char, entry_signature.size()> start{};
  file.read_at(start, 0);
  return bytes_of(start) == entry_signature;
}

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

/// Adds the piece to the sections that it belongs to. Returns whatever lies beyond the last
/// section.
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
