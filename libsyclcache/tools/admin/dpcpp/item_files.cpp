#include "admin/dpcpp/item_files.hpp"

#include "os/bytes.hpp"
#include "os/text.hpp"

#include <array>

namespace syclcache::admin::dpcpp {
namespace {

/// For the parts of a key that a listing shows. Real ones have tens of bytes.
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

  Extent skip(std::uint64_t size, std::string_view meaning) {
    if (size > remaining()) {
      reject(concat("is cut short or has an oversized length: it gives ", size, " bytes for the ",
                    meaning, ", and ", remaining(), " follow"));
    }
    position_ += size;
    return {position_ - size, size};
  }

  Extent record(std::string_view meaning) { return skip(number(meaning), meaning); }

  std::string text(std::string_view meaning) {
    const Extent extent = record(meaning);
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

} // namespace

os::File open_regular(const os::Directory& folder, const std::string& name) {
  std::optional<os::File> file = folder.open_file(name, os::Access::Read);
  if (!file || file->status().kind != os::FileKind::Regular) {
    throw std::runtime_error(concat(folder.path_of(name), " was replaced or removed meanwhile"));
  }
  return std::move(*file);
}

Source read_source(const os::File& file) {
  RecordReader reader(file, ".src");
  Source source{.device = reader.text("device"),
                .options = reader.text("options"),
                .constants = reader.text("constants"),
                .images = reader.record("images")};
  reader.expect_end();
  return source;
}

std::vector<Extent> read_binary_extents(const os::File& file) {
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
  std::vector<Extent> binaries;
  while (binaries.size() < first) {
    binaries.push_back(reader.record("binary"));
  }
  if (binaries.empty() || binaries.front().size == 0) {
    reader.reject("holds no binary");
  }
  reader.expect_end();
  return binaries;
}

std::string read_extent(const os::File& file, Extent extent) {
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

} // namespace syclcache::admin::dpcpp
