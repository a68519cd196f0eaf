#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace syclcache::test {

/// A JSON value, as in `Json(output)["entries"].items()[0]["key"].text()`. Malformed text, a
/// missing member or a value of another type throws.
class Json {
public:
  explicit Json(std::string_view text);

  bool has(const std::string& member) const;
  Json operator[](const std::string& member) const;
  std::vector<Json> items() const;

  bool is_null() const { return encoded_ == "null"; }
  std::string text() const;
  std::int64_t integer() const;
  double number() const;
  bool boolean() const;

  /// The value as compact JSON.
  const std::string& dump() const { return encoded_; }

private:
  std::string encoded_;
};

} // namespace syclcache::test
