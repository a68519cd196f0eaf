#include "support/json.hpp"

#include <nlohmann/json.hpp>

namespace syclcache::test {

using nlohmann::json;

Json::Json(std::string_view text) : encoded_(json::parse(text).dump()) {}

bool Json::has(const std::string& member) const {
  return json::parse(encoded_).contains(member);
}

Json Json::operator[](const std::string& member) const {
  return Json(json::parse(encoded_).at(member).dump());
}

std::vector<Json> Json::items() const {
  const json array = json::parse(encoded_);
  std::vector<Json> items;
  for (const json& item : array.get_ref<const json::array_t&>()) {
    items.emplace_back(item.dump());
  }
  return items;
}

std::string Json::text() const {
  return json::parse(encoded_).get<std::string>();
}

std::int64_t Json::integer() const {
  const json value = json::parse(encoded_);
  if (!value.is_number_integer()) {
    throw std::runtime_error("not an integer: " + encoded_);
  }
  return value.get<std::int64_t>();
}

double Json::number() const {
  return json::parse(encoded_).get<double>();
}

bool Json::boolean() const {
  return json::parse(encoded_).get<bool>();
}

} // namespace syclcache::test
