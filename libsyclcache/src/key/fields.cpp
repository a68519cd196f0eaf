#include "key/fields.hpp"

#include <cstdint>

namespace syclcache {

std::pair<std::string_view, std::string_view> take_field(ByteReader& reader) {
  const auto name_size = reader.read<std::uint32_t>();
  const auto value_size = reader.read<std::uint32_t>();
  const std::string_view name = reader.take(name_size);
  return {name, reader.take(value_size)};
}

void append_field(std::string& encoded, std::string_view name, std::string_view value) {
  if (name.size() > UINT32_MAX || value.size() > UINT32_MAX) {
    throw FormatError("a field cannot hold 4 GiB or more");
  }
  const std::uint32_t sizes[] = {static_cast<std::uint32_t>(name.size()),
                                 static_cast<std::uint32_t>(value.size())};
  encoded += bytes_of(sizes);
  encoded += name;
  encoded += value;
}

Fields decode_fields(std::string_view encoded) {
  // Most keys have no more, so that the list seldom has to move.
  constexpr std::size_t usual_count = 12;
  Fields fields;
  fields.reserve(usual_count);
  for (ByteReader reader(encoded); !reader.at_end();) {
    const auto [name, value] = take_field(reader);
    fields.push_back({std::string(name), std::string(value)});
  }
  return fields;
}

std::optional<std::string_view> find_field(std::string_view encoded, std::string_view name) {
  for (ByteReader reader(encoded); !reader.at_end();) {
    if (const auto [found, value] = take_field(reader); found == name) {
      return value;
    }
  }
  return std::nullopt;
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
