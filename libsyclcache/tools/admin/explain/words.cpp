#include "admin/explain/words.hpp"

#include "admin/explain/header_words.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <set>

namespace syclcache::admin {
namespace {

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

class Wording {
public:
  Wording(std::span<const Difference> differences, const Miss& miss, const EntrySummary& entry,
          const Miss* earlier)
      : differences_(differences), miss_(miss), earlier_(earlier),
        is_precompiled_(!value_of(entry.key_fields, key_field::target).empty()) {}

  std::string of(const Difference& difference) const {
    const std::string_view name = own_name(difference.field);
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

  /// Empty for a field that does not describe the request.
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

  /// Only the most general of these is worth saying, since it brings the others with it.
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

void put_into_words(std::span<Difference> differences, const Miss& miss, const EntrySummary& entry,
                    const Miss* earlier) {
  const Wording wording(differences, miss, entry, earlier);
  // With "-I ." one file is in the key twice.
  std::set<std::string> said;
  for (Difference& difference : differences) {
    if (std::string words = wording.of(difference); said.insert(words).second) {
      difference.words = std::move(words);
    }
  }
}

} // namespace syclcache::admin
