#include "store/entry.hpp"

#include "os/bytes.hpp"
#include "os/compression.hpp"
#include "os/text.hpp"
#include "store/entry_header.hpp"

#include <algorithm>
#include <cstddef>

// Format version 1. Integers are little-endian, and nothing is padded.
//
//   entry   := header key details binary inputs
//   header  := the 120 bytes of EntryHeader (store/entry_header.hpp)
//   key     := fields (key/fields.hpp); their digest is the entry's name
//   details := fields; see encode_details(). A reader skips names that it does not know
//   binary  := what the driver loads; never empty
//   inputs  := nothing, or a zstd frame of a recorded request (key/request.cpp)
//
// The header has a digest of each section and of itself, so every byte is covered, and a reader
// can check just the sections that it needs.
namespace syclcache {
namespace {

std::string_view checked(std::string_view section, const Digest& digest, std::string_view what) {
  if (Digest::of(section) != digest) {
    throw FormatError(concat("the checksum of the ", what, " is wrong"));
  }
  return section;
}

/// An entry whose header has been checked.
class Reader {
public:
  Reader(const os::File& file, std::uint64_t size, const Digest& key) : file_(file) {
    first_size_ = file.read_at({first_.data(), std::min<std::uint64_t>(size, first_.size())}, 0);
    header_ = EntryHeader::parse({first_.data(), first_size_}, size, key);
  }

  const EntryHeader& header() const { return header_; }

  /// Reads again nothing that came with the header.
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

} // namespace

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
  const Reader reader(file, size, key.digest());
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
  return Reader(file, size, key).read_summary();
}

std::string read_recorded_inputs(const os::File& file, std::uint64_t size, const Digest& key) {
  const Buffer frame = Reader(file, size, key).read_inputs();
  return frame.empty() ? std::string() : decompress(frame.view(), max_entry_code_size);
}

bool looks_like_entry(const os::File& file) {
  std::array<char, entry_signature.size()> start{};
  file.read_at(start, 0);
  return bytes_of(start) == entry_signature;
}

} // namespace syclcache
