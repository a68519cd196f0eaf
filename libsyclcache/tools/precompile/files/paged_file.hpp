#pragma once

#include "os/bytes.hpp"
#include "os/file.hpp"

#include <array>
#include <memory>
#include <string>

namespace syclcache {

/// Gives random access to a regular file through a small cache of pages. A mapping would do the
/// same, but would end the process if the file shrank. A read past the end throws FormatError.
class PagedFile {
public:
  /// The path of a file, and its status at the time when it was opened.
  struct Identity {
    std::string absolute_path;
    os::FileStatus status;
  };

  /// Opens the file. Throws InvalidValue if there is no such regular file.
  explicit PagedFile(const std::string& path);

  const std::string& path() const { return file_.path(); }
  std::uint64_t size() const { return identity_->status.size; }
  const std::shared_ptr<const Identity>& identity() const { return identity_; }

  /// Returns the bytes from `offset` to the end of its page. They are valid until the next read.
  std::string_view piece_at(std::uint64_t offset);

  std::string bytes_at(std::uint64_t offset, std::uint64_t count);

  template <class T>
  T read(std::uint64_t offset) {
    if (const std::string_view piece = piece_at(offset); piece.size() >= sizeof(T)) {
      return ByteReader(piece).read<T>();
    }
    return ByteReader(bytes_at(offset, sizeof(T))).read<T>();
  }

private:
  struct Page {
    std::uint64_t offset = 0;
    std::string bytes;
  };

  std::string read_uncached(std::uint64_t offset, std::uint64_t count) const;
  void check_range(std::uint64_t offset, std::uint64_t count) const;

  os::File file_;
  std::shared_ptr<const Identity> identity_;
  std::array<Page, 61> pages_;
};

} // namespace syclcache
