#include "admin/explain/differences.hpp"

#include "intel/targets.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <map>
#include <set>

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

/// HeaderField takes apart the name of a header's key field. The comments on its members show the
/// parts of "input.0.header.$I1/a/b.h".
struct HeaderField {
  /// "input.0."
  std::string_view input;
  /// "input.0.header.$I1"
  std::string_view folder;
  /// "$I1/a/b.h"
  std::string_view name;
  /// "a/b.h"
  std::string_view included;

  explicit HeaderField(std::string_view field)
      : input(field.substr(0, field.size() - own_name(field).size())),
        folder(field.substr(0, field.find('/'))),
        name(own_name(field).substr(key_field::header_prefix.size())),
        included(name.substr(name.find('/') + 1)) {}
};

/// Returns the header's path as the program's options spell it. The working folder is searched
/// anyway, so a header there gets the same path when the options name that folder as well.
std::string header_path(const HeaderField& header, const Miss& miss) {
  std::string_view folder = value_of(miss.include_folders, header.folder);
  if (!folder.empty() && (folder == miss.working_folder || folder == miss.working_folder + '/')) {
    folder = ".";
  }
  std::string path = folder.empty()
                         ? std::string(header.name)
                         : concat(folder, folder.ends_with('/') ? "" : "/", header.included);
  for (const std::string_view noise : {"-s:", "embedded:", "./"}) {
    while (path.starts_with(noise)) {
      path.erase(0, noise.size());
    }
  }
  return path;
}

/// Describes a header that only the miss has, and names the one that it shadows. A key lists the
/// files of one name in the order in which their folders are searched.
std::string describe_new_header(const Difference& difference, const Miss& miss) {
  const HeaderField header(difference.field);
  const std::string path = header_path(header, miss);
  bool is_later = false;
  for (const Field& field : miss.key_fields) {
    if (is_later && own_name(field.name).starts_with(key_field::header_prefix)) {
      const HeaderField other(field.name);
      if (other.input == header.input && other.included == header.included &&
          header_path(other, miss) != path) {
        return concat("header ", header_path(other, miss), " is now shadowed by ", path);
      }
    }
    is_later |= field.name == difference.field;
  }
  return concat("header ", path, " is new");
}

/// Describes a difference in a header. `earlier` is the miss that made the entry, if that is still
/// known; it tells where the header was then.
std::string describe_header(const Difference& difference, const Miss& miss, const Miss* earlier) {
  if (!difference.was) {
    return describe_new_header(difference, miss);
  }
  const HeaderField header(difference.field);
  const std::string path = header_path(header, miss);
  const bool knows_past = earlier != nullptr && !earlier->working_folder.empty();
  const std::string old_path = knows_past ? header_path(header, *earlier) : path;
  if (!difference.now) {
    return concat("header ", old_path, " is no longer read");
  }
  if (old_path != path) {
    return concat("header ", old_path, " -> ", path, ", which differs");
  }
  if (knows_past && earlier->working_folder != miss.working_folder && !path.starts_with('/') &&
      !header.name.starts_with("embedded:")) {
    return concat("header ", path,
                  " differs, and is reached from another working folder: ", earlier->working_folder,
                  " -> ", miss.working_folder);
  }
  return concat("header ", path, " changed");
}

std::string from_to(const Difference& difference) {
  return concat(difference.was.value_or("none"), " -> ", difference.now.value_or("none"));
}

/// `absent` is the word for having no value.
std::string describe_value(std::string_view what, const Difference& difference,
                           std::string_view absent) {
  const auto shown = [](const std::string& value) {
    constexpr std::string_view bytes = "bytes ";
    return value.empty() ? "empty" : value.starts_with(bytes) ? value : concat('\'', value, '\'');
  };
  return concat(what, " was ", difference.was ? shown(*difference.was) : std::string(absent),
                ", and is now ", difference.now ? shown(*difference.now) : std::string(absent));
}

std::string describe_replacement(std::string_view library, const Difference& difference) {
  const auto shortened = [](const std::optional<std::string>& list) {
    constexpr std::size_t digits = 12;
    std::vector<std::string> ids = split(list.value_or("none"), compiler_separator);
    for (std::string& id : ids) {
      id.resize(std::min(id.size(), digits));
    }
    return join(ids, compiler_separator);
  };
  return concat(library, " was replaced under the same driver version (build id ",
                shortened(difference.was), " -> ", shortened(difference.now), ')');
}

class DifferenceFormatter {
public:
  DifferenceFormatter(std::span<const Difference> differences, const Miss& miss,
                      const EntrySummary& entry, const Miss* earlier)
      : differences_(differences), miss_(miss), earlier_(earlier),
        is_precompiled_(!value_of(entry.key_fields, key_field::target).empty()) {}

  std::string of(const Difference& difference) const {
    const std::string_view name = own_name(difference.field);
    if (name == key_field::part) {
      return describe_other_part(difference);
    }
    const std::string words = of_request(name, difference);
    if (words.empty()) {
      return of_driver(name, difference);
    }
    // "input.0." becomes "input 0: ".
    const auto input =
        split(difference.field.substr(0, difference.field.size() - name.size()), ".");
    return input.empty() ? words : concat(join(input, " "), ": ", words);
  }

private:
  bool differs(std::string_view field) const {
    return std::ranges::find(differences_, field, &Difference::field) != differences_.end();
  }

  std::string_view asked(std::string_view field) const { return value_of(miss_.key_fields, field); }

  /// Another part of the image is worth a word only if nothing else differs.
  std::string describe_other_part(const Difference& difference) const {
    if (differences_.size() > 1) {
      return {};
    }
    if (!difference.now) {
      return "the cache had only parts of this image";
    }
    return difference.was ? "no part of this image held the kernel yet"
                          : "the program had deferred its build before the whole image was stored";
  }

  /// Describes a field of the request. Returns an empty text for any other field.
  std::string of_request(std::string_view name, const Difference& difference) const {
    constexpr std::string_view constant = key_field::constant_prefix;
    if (name == key_field::image) {
      return !difference.was || !difference.now      ? (difference.now ? "added" : "left out")
             : difference.now->starts_with("source") ? "the source changed"
                                                     : "the device code changed";
    }
    if (name == key_field::options) {
      return describe_value("the option list", difference, "empty");
    }
    if (name.starts_with(constant)) {
      return describe_value(concat("specialization constant ", name.substr(constant.size())),
                            difference, "at its default");
    }
    if (name.starts_with(key_field::header_prefix)) {
      return describe_header(difference, miss_, earlier_);
    }
    return name == key_field::operation ? concat("operation ", from_to(difference)) : "";
  }

  std::string of_driver(std::string_view name, const Difference& difference) const {
    if (name.starts_with(key_field::setting_prefix)) {
      return describe_value(name.substr(key_field::setting_prefix.size()), difference, "unset");
    }
    if (name == key_field::api) {
      return concat(is_precompiled_ ? "precompiled for " : "built for ",
                    difference.was.value_or(""), ", but the program uses ", asked(name));
    }
    if (name == key_field::target) {
      return concat("precompiled for ", difference.was.value_or(""), ", but the device is ",
                    miss_.target.empty() ? asked(key_field::device_name) : miss_.target);
    }
    if (name == key_field::device_name) {
      return concat("device ", from_to(difference));
    }
    if (name == key_field::revision) {
      return "it was stored by an earlier release, whose key for source lacked some headers";
    }
    if (name == key_field::driver || name == key_field::driver_library ||
        name == key_field::compiler || name == key_field::compiler_files ||
        name.starts_with(key_field::device_prefix)) {
      return of_installation(name, difference);
    }
    return concat(name, ' ', from_to(difference));
  }

  /// Describes a field of the device, the driver or the compiler. Only the most general such
  /// difference gets words, since it brings the others with it.
  std::string of_installation(std::string_view name, const Difference& difference) const {
    const bool has_other_driver = differs(key_field::api) || differs(key_field::device_name) ||
                                  (is_precompiled_ && miss_.target.empty());
    if (has_other_driver) {
      return {};
    }
    if (name == key_field::driver) {
      return is_precompiled_ ? concat("precompiled for driver build ", difference.was.value_or(""),
                                      ", but the driver is ", asked(name))
                             : concat("driver ", from_to(difference));
    }
    if (differs(key_field::driver)) {
      return {};
    }
    if (name == key_field::compiler_files) {
      if (!difference.was) {
        return differs(key_field::revision)
                   ? ""
                   : "it was stored by an earlier release, whose key lacked the compiler's files";
      }
      const auto replaced = replaced_files(*difference.was, difference.now.value_or(""));
      return replaced.empty() ? "the compiler has further files"
                              : concat("the compiler has another ", join(replaced, ", "));
    }
    if (name == key_field::compiler) {
      return describe_replacement("the compiler library", difference);
    }
    if (name == key_field::driver_library) {
      // Release 0.1.0 knew a library with no build id by samples, which the other fields point out.
      if (difference.was.value_or("").starts_with("code-")) {
        return {};
      }
      return describe_replacement(asked(key_field::compiler).empty()
                                      ? "the library with the driver and its compiler"
                                      : "the driver's library",
                                  difference);
    }
    return name == key_field::device_features ? "the device or the processor offers other features"
                                              : concat(name, ' ', from_to(difference));
  }

  std::span<const Difference> differences_;
  const Miss& miss_;
  const Miss* earlier_;
  bool is_precompiled_;
};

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

void describe_differences(std::span<Difference> differences, const Miss& miss,
                          const EntrySummary& entry, const Miss* earlier) {
  const DifferenceFormatter formatter(differences, miss, entry, earlier);
  // With "-I ." one file is in the key twice.
  std::set<std::string> said;
  for (Difference& difference : differences) {
    if (std::string words = formatter.of(difference); said.insert(words).second) {
      difference.words = std::move(words);
    }
  }
}

} // namespace syclcache::admin
