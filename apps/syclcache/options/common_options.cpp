#include "options/common_options.hpp"

#include "config/units.hpp"
#include "os/text.hpp"
#include "output/console.hpp"

#include <algorithm>

namespace syclcache::cli {
namespace {

admin::SortOrder parse_order(std::string_view text) {
  // In the order of the enumeration.
  const std::string names[] = {"used", "size", "key", "created", "build-time", "device", "kernel"};
  return static_cast<admin::SortOrder>(parse_choice(text, names));
}

} // namespace

std::uint64_t parse_count(std::string_view text) {
  if (const auto count = parse_unsigned(text)) {
    return *count;
  }
  throw InvalidValue(concat('\'', text, "' is not a count. Give a whole number, such as 20."));
}

std::size_t parse_choice(std::string_view text, std::span<const std::string> names) {
  const auto found = std::find(names.begin(), names.end(), text);
  if (found == names.end()) {
    throw InvalidValue(concat('\'', text, "' is not one of ", join(names, ", "), '.'));
  }
  return found - names.begin();
}

Api parse_api(std::string_view text) {
  std::string word = to_lower(text);
  std::ranges::replace(word, '-', '_');
  if (const auto api = api_named(word)) {
    return *api;
  }
  throw InvalidValue(concat('\'', text, "' is not an API. Use opencl or level_zero."));
}

std::vector<Option> with_query_options(std::initializer_list<Option> others) {
  std::vector<Option> options = {
      {"--kernel", "TEXT", "Only with this in a kernel's name"},
      {"--device", "TEXT", "Only with this in the device's or target's name"},
      {"--target", "TEXT", "Only with this in the target's name; of ours, only precompiled"},
      {"--program", "TEXT", "Only with this in the name of the program that built it"},
      {"--api", "API", "Only for opencl, or for level_zero"},
      {"--older-than", "TIME", "Only those not used for this long"},
      {"--newer-than", "TIME", "Only those used within this time"},
      {"--sort", "ORDER", "used, size, key, created, build-time, device, kernel"},
      {"--reverse", "", "Turn the order round"},
      {"--limit", "N", "Only the first N"},
  };
  options.insert(options.end(), others);
  return options;
}

admin::Query query_of(const Invocation& invocation) {
  admin::Query query{.kernel = invocation.value("--kernel").value_or(""),
                     .device = invocation.value("--device").value_or(""),
                     .target = invocation.value("--target").value_or(""),
                     .program = invocation.value("--program").value_or(""),
                     .reverse = invocation.has("--reverse")};
  if (const auto api = invocation.parsed("--api", parse_api)) {
    query.api = name_of(*api);
  }
  query.order = invocation.parsed("--sort", parse_order).value_or(query.order);
  query.limit = invocation.parsed("--limit", parse_count).value_or(query.limit);
  if (const auto age = invocation.parsed("--older-than", parse_duration)) {
    query.used_before = os::now() - *age;
  }
  if (const auto age = invocation.parsed("--newer-than", parse_duration)) {
    query.used_after = os::now() - *age;
  }
  return query;
}

void warn_of_target_list(const Invocation& invocation) {
  const std::string text = invocation.value("--target").value_or("");
  if (text.find(',') != std::string::npos || to_lower(text) == "native") {
    print_warning("this --target matches nothing: as a filter it takes a part of one target's "
                  "name, such as pvc. For entries that a driver has built, use --device.");
  }
}

} // namespace syclcache::cli
