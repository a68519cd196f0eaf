#include "admin/staleness.hpp"

#include "os/text.hpp"
#include "store/use_time.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>

namespace syclcache::admin {
namespace {

std::string place_of(const DescribedEntry& entry) {
  // Drivers differ in what they call a device, and in the features that they offer on it.
  const std::string_view id = entry.field(key_field::device_id);
  return concat(entry.field(key_field::api), ' ', id.empty() ? entry.device_or_target() : id);
}

std::uint64_t build_of(const EntrySummary& entry, const std::string& place) {
  std::string encoded = place;
  for (const auto& [name, value] : entry.key_fields) {
    if (!name.starts_with(key_field::device_prefix) && !name.starts_with(key_field::driver) &&
        !name.starts_with(key_field::compiler) && name != key_field::revision) {
      append_field(encoded, name, value);
    }
  }
  return Digest::of(encoded).half();
}

/// OpenCL, Level Zero and ocloc spell the version of one GPU driver in three ways.
std::string release_of(const std::string& version) {
  const std::string number = driver_build_number(version);
  return number.empty() ? version : number;
}

} // namespace

bool DriverUse::Maker::is_same_driver(const Maker& other) const {
  // A process that loads a second driver lists that one's compiler too.
  const bool has_same_compiler = std::ranges::includes(compilers, other.compilers) ||
                                 std::ranges::includes(other.compilers, compilers);
  return has_same_compiler &&
         (place == other.place ? version == other.version && build == other.build
                               : release_of(version) == release_of(other.version));
}

void DriverUse::add(const DescribedEntry& entry) {
  const std::string_view version = entry.field(key_field::driver);
  if (!entry.summary || version.empty() || version == any_driver) {
    return;
  }
  Maker maker{.place = place_of(entry),
              .version = std::string(version),
              .build = std::string(entry.field(key_field::driver_library)),
              .compilers = split(concat(entry.field(key_field::compiler), compiler_separator,
                                        entry.summary->details.compiler),
                                 compiler_separator)};
  std::ranges::sort(maker.compilers);
  auto& [known, dates] = *last_uses_.try_emplace(std::move(maker)).first;
  dates.of_any = std::max(dates.of_any, entry.file.last_used);
  if (!is_dated_as_unused(entry.file.last_used)) {
    dates.of_used = std::max(dates.of_used, entry.file.last_used);
  }
  entries_.push_back({entry.file.key, &known, build_of(*entry.summary, known.place),
                      entry.summary->inputs_size != 0});
}

bool DriverUse::is_stale(const Maker& maker, const StaleRule& rule, os::Time now) const {
  os::Time own_use = os::Time::min();
  os::Time rivals_use = os::Time::min();
  for (const auto& [other, dates] : last_uses_) {
    if (maker.is_same_driver(other)) {
      own_use = std::max(own_use, dates.of_any);
    } else if (other.place == maker.place) {
      rivals_use =
          std::max(rivals_use, std::min(rule.counts_unused ? dates.of_any : dates.of_used, now));
    }
  }
  // Days on which nobody has used the device at all say nothing about its drivers.
  return rivals_use > own_use && rivals_use - rule.after >= own_use;
}

std::vector<Digest> DriverUse::stale_keys(const StaleRule& rule, os::Time now) const {
  std::set<const Maker*> stale;
  for (const auto& [maker, dates] : last_uses_) {
    if (is_stale(maker, rule, now)) {
      stale.insert(&maker);
    }
  }
  std::unordered_set<std::uint64_t> replaced;
  for (const MadeEntry& entry : entries_) {
    if (rule.only_replaced && entry.has_record && !stale.contains(entry.maker)) {
      replaced.insert(entry.build);
    }
  }
  std::vector<Digest> keys;
  for (const MadeEntry& entry : entries_) {
    if (stale.contains(entry.maker) && (!rule.only_replaced || replaced.contains(entry.build))) {
      keys.push_back(entry.key);
    }
  }
  std::ranges::sort(keys);
  return keys;
}

} // namespace syclcache::admin
