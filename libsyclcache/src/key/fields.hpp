#pragma once

#include "os/bytes.hpp"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The one encoding for a key, an entry's details and its recorded inputs:
//
//   fields := field*
//   field  := u32 length of name, u32 length of value, name, value
//
// Since both parts carry their length, different lists never have the same encoding.
namespace syclcache {

/// A named value. Both parts may hold any bytes.
struct Field {
  std::string name;
  std::string value;

  bool operator==(const Field&) const = default;
};

using Fields = std::vector<Field>;

/// Appends one field to an encoded list. Throws FormatError if a part has 4 GiB or more.
void append_field(std::string& encoded, std::string_view name, std::string_view value);

/// Reads the next field, and returns its name and value without copying them. Throws FormatError.
std::pair<std::string_view, std::string_view> take_field(ByteReader& reader);

/// Decodes a whole list. Throws FormatError.
Fields decode_fields(std::string_view encoded);

/// Returns the value of the first field with this name, without decoding the others. Throws
/// FormatError.
std::optional<std::string_view> find_field(std::string_view encoded, std::string_view name);

/// Returns the value of the first field with this name, or an empty string.
std::string_view value_of(const Fields& fields, std::string_view name);

} // namespace syclcache
