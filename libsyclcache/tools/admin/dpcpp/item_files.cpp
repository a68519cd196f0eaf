#include "admin/dpcpp/item_files.hpp"

#include "os/bytes.hpp"
#include "os/text.hpp"

#include <array>
#include <cstdint>

namespace syclcache::admin::dpcpp {
namespace {

/// This limits the parts of a key that a listing shows. Real ones have tens of bytes.
constexpr std::uint64_t max_text_size = std::uint64_t{16} << 20;
constexpr std::uint64_t max_binaries = 4096;

class RecordReader {
public:
  RecordReader(const os::File& file, std::string_view suffix)
      : file_(file), suffix_(suffix), size_(file.status().size) {}

  std::uint64_t remaining() const { return size_ - position_; }

  std::uint64_t number(std::string_view meaning) {
    std::array<char, sizeof(std::uint64_t)> bytes{};
    if (remaining() < bytes.size() || file_.read_at(bytes, position_) != bytes.size()) {
      reject(concat("is cut short before the length of the ", meaning));
    }
    position_ += bytes.size();
    return std::bit_cast<std::uint64_t>(bytes);
  }

  FileRange skip(std::uint64_t size, std::string_view meaning) {
    if (size > remaining()) {
      reject(concat("is cut short or has an oversized length: it gives ", size, " bytes for the ",
                    meaning, ", and ", remaining(), " follow"));
    }
    position_ += size;
    return {position_ - size, size};
  }

  FileRange record(std::string_view meaning) { return skip(number(meaning), meaning); }

  std::string text(std::string_view meaning) {
    const FileRange extent = record(meaning);
    if (extent.size > max_text_size) {
      reject(concat("has an oversized length: it gives ", extent.size, " bytes for the ", meaning));
    }
    return read_extent(file_, extent);
  }

  void expect_end() const {
    if (remaining() != 0) {
      reject(concat("has ", remaining(), " bytes more than its lengths account for"));
    }
  }

  [[noreturn]] void reject(std::string_view complaint) const {
    throw FormatError(concat("the ", suffix_, " file ", complaint));
  }

private:
  const os::File& file_;
  std::string_view suffix_;
  std::uint64_t size_;
  std::uint64_t position_ = 0;
};

bool mentions(std::string_view text, std::string_view word) {
  return text.find(word) != std::string_view::npos;
}

} // namespace

os::File open_regular(const os::Directory& folder, const std::string& name) {
  std::optional<os::File> file = folder.open_file(name, os::Access::Read);
  if (!file || file->status().kind != os::FileKind::Regular) {
    throw std::runtime_error(concat(folder.path_of(name), " was replaced or removed meanwhile"));
  }
  return std::move(*file);
}

SourceFile read_source(const os::File& file) {
  RecordReader reader(file, ".src");
  SourceFile source{.device = reader.text("device"),
                    .options = reader.text("options"),
                    .constants = reader.text("constants"),
                    .images = reader.record("images")};
  reader.expect_end();
  return source;
}

std::vector<FileRange> read_binary_extents(const os::File& file) {
  RecordReader reader(file, ".bin");
  const std::uint64_t first = reader.number("binary");
  // Each record takes eight bytes at least, so a sound count never equals what is left. A file
  // that was cut one byte after a count of 1 is not a binary of one byte.
  if (first == reader.remaining() && first > sizeof(std::uint64_t)) {
    return {reader.skip(first, "binary")};
  }
  if (first > max_binaries) {
    reader.reject(concat("is cut short or has an oversized length: it starts with ", first,
                         ", and ", reader.remaining(), " bytes follow"));
  }
  std::vector<FileRange> binaries;
  while (binaries.size() < first) {
    binaries.push_back(reader.record("binary"));
  }
  if (binaries.empty() || binaries.front().size == 0) {
    reader.reject("holds no binary");
  }
  reader.expect_end();
  return binaries;
}

std::string read_extent(const os::File& file, FileRange extent) {
  if (extent.size > max_extent_size) {
    throw std::runtime_error(
        concat(file.path(), " holds ", extent.size, " bytes of code, which is too much to read"));
  }
  std::string bytes(extent.size, '\0');
  if (file.read_at(bytes, extent.offset) != bytes.size()) {
    throw std::runtime_error(concat(file.path(), " shrank while it was read"));
  }
  return bytes;
}

std::optional<std::uint64_t> read_number(const os::Directory& folder, const std::string& name) {
  const auto status = folder.status_of(name);
  const auto file = status && status->kind == os::FileKind::Regular
                        ? folder.open_file(name, os::Access::Read)
                        : std::nullopt;
  std::array<char, 32> digits{};
  return file ? parse_unsigned(trim({digits.data(), file->read_at(digits, 0)})) : std::nullopt;
}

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

DeviceString::DeviceString(std::string_view text) : name(text) {
  // Only the name is likely to hold a slash of its own.
  const std::size_t first = text.find('/');
  const std::size_t last = text.rfind('/');
  const std::size_t middle = text.substr(0, last).rfind('/');
  if (middle != std::string_view::npos && middle > first) {
    platform = trim(text.substr(0, first));
    name = trim(text.substr(first + 1, middle - first - 1));
    version = trim(text.substr(middle + 1, last - middle - 1));
    driver = trim(text.substr(last + 1));
  }
}

std::optional<Api> DeviceString::api() const {
  if (mentions(platform, "Level-Zero")) {
    return Api::LevelZero;
  }
  return mentions(platform, "OpenCL") || version.starts_with("OpenCL") ? std::optional(Api::OpenCl)
                                                                       : std::nullopt;
}

const Target* DeviceString::target() const {
  if (!has_intel_driver()) {
    return nullptr;
  }
  if (const Target* by_version = target_named(version)) {
    return by_version;
  }
  // The driver names a GPU that has no trade name "Intel(R) Graphics [0x0bd5]".
  constexpr std::string_view id_start = "[0x";
  constexpr std::size_t id_digits = 4;
  if (const std::size_t place = name.find(id_start); place != std::string::npos) {
    const auto id = parse_unsigned(name.substr(place + id_start.size(), id_digits), 16);
    return target_of_device(0, static_cast<std::uint32_t>(id.value_or(0)));
  }
  // The one family for which DPC++ has options of its own.
  return mentions(name, "Data Center GPU Max") ? target_named("pvc") : nullptr;
}

bool DeviceString::has_intel_driver() const {
  return platform.starts_with("Intel(R) OpenCL") || api() == Api::LevelZero;
}

} // namespace syclcache::admin::dpcpp
