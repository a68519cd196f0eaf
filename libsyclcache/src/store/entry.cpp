#include "store/entry.hpp"

#include "os/bytes.hpp"
#include "os/compression.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <cstddef>

// Format version 1. Integers are little-endian, and nothing is padded.
//
//   entry   := header key details binary inputs
//   header  := the 120 bytes of FileHeader, below
//   key     := fields (key/fields.hpp); their digest is the entry's name
//   details := fields; see encode_details(). A reader skips names that it does not know
//   binary  := what the driver loads; never empty
//   inputs  := nothing, or a zstd frame of a recorded request (key/request.cpp)
//
// The header has a digest of each section and of itself, so every byte is covered, and a reader
// can check just the sections that it needs.
namespace syclcache {
namespace {

constexpr std::string_view magic = "\x89SYCLC\r\n";
constexpr std::uint32_t format_version = 1;

struct FileHeader {
  std::array<char, magic.size()> signature;
  std::uint32_t version;
  std::uint32_t key_size;
  std::uint64_t details_size;
  std::uint64_t binary_size;
  std::uint64_t inputs_size;
  Digest key_digest;
  Digest details_digest;
  Digest binary_digest;
  Digest inputs_digest;
  Digest header_digest;

  Digest compute_digest() const {
    return Digest::of(bytes_of(*this).substr(0, offsetof(FileHeader, header_digest)));
  }
  std::uint64_t details_offset() const { return sizeof(FileHeader) + key_size; }
  std::uint64_t binary_offset() const { return details_offset() + details_size; }
  std::uint64_t inputs_offset() const { return binary_offset() + binary_size; }
  std::uint64_t file_size() const { return inputs_offset() + inputs_size; }
};
static_assert(sizeof(FileHeader) == 120);

// Both are far above anything that a driver makes, and bound what a reader allocates.
constexpr std::uint64_t max_text_size = std::uint64_t{64} << 20;
constexpr std::uint64_t max_code_size = std::uint64_t{4} << 30;

bool sizes_are_possible(const FileHeader& header) {
  return header.key_size <= max_text_size && header.details_size <= max_text_size &&
         header.binary_size > 0 && header.binary_size <= max_code_size &&
         header.inputs_size <= max_code_size;
}

std::string encode_details(const EntryDetails& details) {
  std::string encoded;
  append_field(encoded, "created", concat(details.created.time_since_epoch().count()));
  append_field(encoded, "build_time", concat(details.build_time.count()));
  append_field(encoded, "program", details.program);
  if (!details.compiler.empty()) {
    append_field(encoded, "compiler", details.compiler);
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
  for (auto& [name, value] : decode_fields(encoded)) {
    if (name == "created") {
      details.created = os::Time(nanoseconds(value));
    } else if (name == "build_time") {
      details.build_time = nanoseconds(value);
    } else if (name == "program") {
      details.program = std::move(value);
    } else if (name == "compiler") {
      details.compiler = std::move(value);
    } else if (name == "replaces_refused") {
      details.replaces_refused = true;
    } else if (name == "kernel") {
      details.kernels.push_back(std::move(value));
    } else if (name == "log") {
      details.log = std::move(value);
    } else if (name == "answers") {
      details.answers = std::move(value);
    }
  }
  return details;
}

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
    if (first_size_ < sizeof(FileHeader)) {
      throw FormatError(size == 0 ? "the file is empty" : "the file ends inside its header");
    }
    header_ = ByteReader({first_.data(), first_size_}).read<FileHeader>();
    if (bytes_of(header_.signature) != magic) {
      throw FormatError("the file does not start as an entry does");
    }
    if (header_.compute_digest() != header_.header_digest) {
      throw FormatError("the checksum of the header is wrong");
    }
    if (header_.version != format_version) {
      throw FormatError(concat("format version ", header_.version, " does not belong here"));
    }
    if (!sizes_are_possible(header_)) {
      throw FormatError("the header gives an impossible length");
    }
    if (header_.file_size() != size) {
      throw FormatError(concat("the file has ", size, " bytes instead of ", header_.file_size()));
    }
    if (header_.key_digest != key) {
      throw FormatError(
          concat("the file holds the entry of another key, ", header_.key_digest.hex()));
    }
  }

  const FileHeader& header() const { return header_; }

  /// Reads again nothing that came with the header.
  void read(std::span<char> bytes, std::uint64_t offset) const {
    const std::string_view first(first_.data(), first_size_);
    const std::size_t known =
        offset < first.size() ? first.copy(bytes.data(), bytes.size(), offset) : 0;
    if (known + file_.read_at(bytes.subspan(known), offset + known) != bytes.size()) {
      throw FormatError("the file was cut short while it was being read");
    }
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
        read_section(sizeof(FileHeader), header_.key_size, header_.key_digest, "key");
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
  FileHeader header_{};
};

} // namespace

std::string encode_entry(const Key& key, const EntryDetails& details, std::string_view binary,
                         std::string_view recorded_inputs) {
  const std::string encoded_details = encode_details(details);
  const std::string inputs = recorded_inputs.empty() ? std::string() : compress(recorded_inputs);
  FileHeader header{.version = format_version,
                    .key_size = static_cast<std::uint32_t>(
                        std::min<std::uint64_t>(key.encoded().size(), UINT32_MAX)),
                    .details_size = encoded_details.size(),
                    .binary_size = binary.size(),
                    .inputs_size = inputs.size(),
                    .key_digest = key.digest(),
                    .details_digest = Digest::of(encoded_details),
                    .binary_digest = Digest::of(binary),
                    .inputs_digest = Digest::of(inputs)};
  magic.copy(header.signature.data(), magic.size());
  header.header_digest = header.compute_digest();
  if (!sizes_are_possible(header) || recorded_inputs.size() > max_code_size) {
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
  const FileHeader& header = reader.header();

  // One buffer takes all three sections, shifted so that the binary is aligned.
  constexpr std::size_t alignment = alignof(std::max_align_t);
  const std::size_t shift = alignment - (header.key_size + header.details_size) % alignment;
  Entry entry{.storage = Buffer(shift + header.inputs_offset() - sizeof(FileHeader))};
  reader.read(entry.storage.span().subspan(shift), sizeof(FileHeader));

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
  return frame.empty() ? std::string() : decompress(frame.view(), max_code_size);
}

void verify_entry(const os::File& file, std::uint64_t size, const Digest& key) {
  const Reader reader(file, size, key);
  const FileHeader& header = reader.header();
  reader.read_summary();
  reader.read_section(header.binary_offset(), header.binary_size, header.binary_digest, "binary");
  reader.read_inputs();
}

bool looks_like_entry(const os::File& file) {
  std::array<char, magic.size()> start{};
  file.read_at(start, 0);
  return bytes_of(start) == magic;
}

} // namespace syclcache
