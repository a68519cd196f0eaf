#include "precompile/files/paged_file.hpp"

#include "config/units.hpp"
#include "os/text.hpp"

#include <algorithm>

namespace syclcache {
namespace {

constexpr std::uint64_t cached_page_size = 4096;

os::File open_regular_file(const std::string& path) {
  // Asked first, since merely opening a device can have an effect.
  const auto status = os::status_of(path);
  if (status && status->kind != os::FileKind::Regular) {
    throw InvalidValue(status->kind == os::FileKind::Directory
                           ? "it is a folder. Give a file in it."
                           : "it is not a regular file. Copy its content to one.");
  }
  auto file = os::File::open(path, os::Links::Follow);
  if (!file) {
    throw InvalidValue("there is no such file. Check the path.");
  }
  return std::move(*file);
}

} // namespace

PagedFile::PagedFile(const std::string& path)
    : file_(open_regular_file(path)),
      identity_(std::make_shared<Identity>(Identity{os::absolute_path(path), file_.status()})) {}

void PagedFile::check_range(std::uint64_t offset, std::uint64_t count) const {
  if (offset > size() || count > size() - offset) {
    throw FormatError(
        concat("it has ", size(), " bytes, and should have ", count, " at offset ", offset));
  }
}

std::string PagedFile::read_uncached(std::uint64_t offset, std::uint64_t count) const {
  std::string bytes(count, '\0');
  if (file_.read_at(bytes, offset) != count) {
    throw FormatError("it shrank while it was read");
  }
  return bytes;
}

std::string_view PagedFile::piece_at(std::uint64_t offset) {
  check_range(offset, 1);
  const std::uint64_t start = offset - offset % cached_page_size;
  Page& page = pages_[offset / cached_page_size % pages_.size()];
  if (page.bytes.empty() || page.offset != start) {
    page = {start, read_uncached(start, std::min(cached_page_size, size() - start))};
  }
  return std::string_view(page.bytes).substr(offset - start);
}

std::string PagedFile::bytes_at(std::uint64_t offset, std::uint64_t count) {
  check_range(offset, count);
  if (count > cached_page_size) {
    return read_uncached(offset, count);
  }
  std::string bytes;
  while (bytes.size() < count) {
    bytes += piece_at(offset + bytes.size()).substr(0, count - bytes.size());
  }
  return bytes;
}

} // namespace syclcache
