#pragma once

#include <bit>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

namespace syclcache {

static_assert(std::endian::native == std::endian::little,
              "the on-disk formats are little-endian and are copied without swapping");

/// Bytes that do not follow the format that they claim.
class FormatError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// A value without padding, as it lies in memory and on disk.
template <class T>
std::string_view bytes_of(const T& value) {
  static_assert(std::has_unique_object_representations_v<T>);
  // NOLINTNEXTLINE(bugprone-sizeof-expression): some values are handles
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// Walks through bytes that cannot be trusted. A read past the end throws FormatError.
class ByteReader {
public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool at_end() const { return rest_.empty(); }
  std::size_t remaining() const { return rest_.size(); }

  std::string_view take(std::size_t count) {
    if (count > rest_.size()) {
      throw FormatError("a length or an offset points past the end of the data");
    }
    const std::string_view taken = rest_.substr(0, count);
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
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

private:
  std::string_view rest_;
};

} // namespace syclcache
