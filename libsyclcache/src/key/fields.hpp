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

struct Field {
  std::string name;
  std::string value;

  bool operator==(const Field&) const = default;
};

using Fields = std::vector<Field>;

/// Throws FormatError for a part of 4 GiB or more.
void append_field(std::string& encoded, std::string_view name, std::string_view value);

/// The name and the value of the next field, where they lie. Throws FormatError.
std::pair<std::string_view, std::string_view> take_field(ByteReader& reader);

/// Throws FormatError.
Fields decode_fields(std::string_view encoded);

/// The value of the first field with this name, without decoding the others. Throws FormatError.
std::optional<std::string_view> find_field(std::string_view encoded, std::string_view name);

/// The value of the first field with this name, or an empty string.
std::string_view value_of(const Fields& fields, std::string_view name);

} // namespace syclcache
