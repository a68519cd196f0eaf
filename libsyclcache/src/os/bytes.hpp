#pragma once

#include <bit>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

// This header has the types that own, view and parse raw bytes.
namespace syclcache {

/// Owns a block of bytes. Unlike a string it does not zero them first, because binaries run to
/// megabytes and are overwritten at once. Borrowed bytes are a std::string_view throughout the
/// library.
class Buffer {
public:
  Buffer() = default;
  explicit Buffer(std::size_t size)
      : data_(std::make_unique_for_overwrite<char[]>(size)), size_(size) {}
  explicit Buffer(std::string_view bytes) : Buffer(bytes.size()) { bytes.copy(data(), size_); }

  Buffer(Buffer&& other) noexcept
      : data_(std::move(other.data_)), size_(std::exchange(other.size_, 0)) {}
  Buffer& operator=(Buffer&& other) noexcept {
    data_ = std::move(other.data_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }

  char* data() { return data_.get(); }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::span<char> span() { return {data_.get(), size_}; }
  std::string_view view() const { return {data_.get(), size_}; }

private:
  std::unique_ptr<char[]> data_;
  std::size_t size_ = 0;
};

static_assert(std::endian::native == std::endian::little,
              "the on-disk formats are little-endian and are copied without swapping");

/// Reports that data is damaged, or is not in the expected format.
class FormatError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// Returns a view of the value's bytes, as they lie in memory and on disk. The type must have no
/// padding.
template <class T>
std::string_view bytes_of(const T& value) {
  static_assert(std::has_unique_object_representations_v<T>);
  // NOLINTNEXTLINE(bugprone-sizeof-expression): some values are handles
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// Reads values in sequence from untrusted bytes. A read past the end throws FormatError.
class ByteReader {
public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool at_end() const { return rest_.empty(); }
  std::size_t remaining() const { return rest_.size(); }

  std::string_view take(std::size_t count) {
    if (count > rest_.size()) {
      throw_past_end();
    }
    const std::string_view taken(rest_.begin(), rest_.begin() + count);
    rest_.remove_prefix(count);
    return taken;
  }

  ByteReader& skip(std::size_t count) {
    take(count);
    return *this;
  }

  template <class T>
  T read() {
    static_assert(std::is_trivially_copyable_v<T>);
    T value;
    std::memcpy(&value, &take(sizeof value).front(), sizeof value);
    return value;
  }

private:
  /// This is apart so that the reads are small enough to be inlined.
  [[noreturn, gnu::cold, gnu::noinline]] static void throw_past_end() {
    throw FormatError("a length or an offset points past the end of the data");
  }

  std::string_view rest_;
};

/// Returns the text up to the next NUL, which must exist.
inline std::string_view c_string_at(ByteReader reader) {
  const std::string_view rest = reader.take(reader.remaining());
  const std::size_t end = rest.find('\0');
  if (end == std::string_view::npos) {
    throw FormatError("a name has no end");
  }
  return rest.substr(0, end);
}

} // namespace syclcache
