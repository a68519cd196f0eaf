#include "key/fields.hpp"

#include "os/bytes.hpp"

#include <cstdint>

namespace syclcache {

void append_field(std::string& encoded, std::string_view name, std::string_view value) {
  if (name.size() > UINT32_MAX || value.size() > UINT32_MAX) {
    throw FormatError("a field cannot hold 4 GiB or more");
  }
  encoded += bytes_of(static_cast<std::uint32_t>(name.size()));
  encoded += bytes_of(static_cast<std::uint32_t>(value.size()));
  encoded += name;
  encoded += value;
}

Fields decode_fields(std::string_view encoded) {
  Fields fields;
  for (ByteReader reader(encoded); !reader.at_end();) {
    const auto name_size = reader.read<std::uint32_t>();
    const auto value_size = reader.read<std::uint32_t>();
    const std::string_view name = reader.take(name_size);
    fields.push_back({std::string(name), std::string(reader.take(value_size))});
  }
  return fields;
}

std::string_view value_of(const Fields& fields, std::string_view name) {
  for (const Field& field : fields) {
    if (field.name == name) {
      return field.value;
    }
  }
  return {};
}

} // namespace syclcache
