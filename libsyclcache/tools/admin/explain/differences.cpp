#include "admin/explain/differences.hpp"

#include <algorithm>
#include <map>

namespace syclcache::admin {
namespace {

using FieldMap = std::map<std::string_view, std::string_view>;

FieldMap field_map_of(const Fields& fields) {
  FieldMap map;
  for (const Field& field : fields) {
    map.emplace(field.name, field.value);
  }
  return map;
}

Fields as_precompiled(const Miss& miss, bool for_any_driver) {
  Fields fields = {{std::string(key_field::target), miss.target}};
  for (const Field& field : miss.key_fields) {
    if (field.name == key_field::driver) {
      fields.push_back({field.name, for_any_driver ? std::string(any_driver)
                                                   : driver_build_number(field.value)});
    } else if (!field.name.starts_with(key_field::device_prefix) &&
               field.name != key_field::driver_library && field.name != key_field::compiler_files &&
               (field.name != key_field::compiler || !for_any_driver)) {
      fields.push_back(field);
    }
  }
  return fields;
}

std::vector<Difference> compare_fields(const Fields& was, const Fields& now) {
  FieldMap unmatched = field_map_of(was);
  std::vector<Difference> differences;
  for (const auto& [name, value] : now) {
    const auto old = unmatched.extract(name);
    if (old.empty()) {
      differences.push_back({name, std::nullopt, value});
    } else if (old.mapped() != value) {
      differences.push_back({name, std::string(old.mapped()), value});
    }
  }
  for (const auto& [name, value] : unmatched) {
    differences.push_back({std::string(name), std::string(value), std::nullopt});
  }
  return differences;
}

} // namespace

std::string_view own_name(std::string_view field) {
  constexpr std::string_view input = key_field::input_prefix;
  while (field.starts_with(input) && field.find('.', input.size()) != std::string_view::npos) {
    field.remove_prefix(field.find('.', input.size()) + 1);
  }
  return field;
}

bool is_text(const std::optional<std::string>& value) {
  return value && value->starts_with("source ");
}

bool is_change_of_text(const Difference& difference) {
  const std::string_view name = own_name(difference.field);
  return (name == key_field::image || name.starts_with(key_field::header_prefix)) &&
         is_text(difference.was) && is_text(difference.now);
}

std::vector<Difference> find_differences(const Miss& miss, const EntrySummary& entry) {
  if (value_of(entry.key_fields, key_field::target).empty()) {
    return compare_fields(entry.key_fields, miss.key_fields);
  }
  const bool for_any_driver = value_of(entry.key_fields, key_field::driver) == any_driver;
  Fields recorded = entry.key_fields;
  if (!for_any_driver) {
    // A lookup is content if the entry's compiler is among those that the process has loaded.
    const std::string_view loaded = value_of(miss.key_fields, key_field::compiler);
    recorded.push_back({std::string(key_field::compiler),
                        lists_compiler(loaded, entry.details.compiler) ? std::string(loaded)
                                                                       : entry.details.compiler});
  }
  return compare_fields(recorded, as_precompiled(miss, for_any_driver));
}

unsigned distance_of(const Miss& miss, std::span<const Difference> differences) {
  // Another device is further away than other code, and that is further than a few other settings.
  // A device has many fields, which change together, and so counts once. Some of them change with
  // the driver alone, and so does the name of a GPU, which its id then identifies.
  const std::string_view identifier = value_of(miss.key_fields, key_field::device_id).empty()
                                          ? key_field::device_name
                                          : key_field::device_id;
  constexpr unsigned other_device = 2000;
  constexpr unsigned other_code = 1000;
  constexpr unsigned other_description = 20;
  constexpr unsigned other_api = 10;
  unsigned distance = 0;
  unsigned code = 0;
  unsigned device = 0;
  unsigned software = 0;
  for (const Difference& difference : differences) {
    const std::string_view name = own_name(difference.field);
    if (name == key_field::image) {
      code = other_code;
    } else if (name == key_field::api) {
      distance += other_api;
    } else if (name == key_field::driver || name == key_field::driver_library ||
               name == key_field::compiler || name == key_field::compiler_files ||
               name == key_field::revision || name == key_field::device_features) {
      software = 1;
    } else if (name == key_field::target || name == identifier) {
      device = other_device;
    } else if (name.starts_with(key_field::device_prefix)) {
      device = std::max(device, other_description);
    } else {
      ++distance;
    }
  }
  return distance + code + device + software;
}

} // namespace syclcache::admin
