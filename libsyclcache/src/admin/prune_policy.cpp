#include "admin/prune_policy.hpp"

#include "os/text.hpp"
#include "store/disk_tally.hpp"

#include <algorithm>
#include <set>
#include <tuple>

namespace syclcache::admin {
namespace {

std::vector<std::uint64_t> numbers_in(std::string_view version) {
  std::string digits(version);
  std::ranges::replace_if(digits, [](char letter) { return letter < '0' || letter > '9'; }, ' ');
  std::vector<std::uint64_t> numbers;
  for (const std::string& number : split(digits, " ")) {
    numbers.push_back(parse_unsigned(number).value_or(UINT64_MAX));
  }
  return numbers;
}

/// A process that loads a second driver lists that one's compiler too.
bool is_same_build(const Maker& one, const Maker& other) {
  return one.build == other.build && (std::ranges::includes(one.compilers, other.compilers) ||
                                      std::ranges::includes(other.compilers, one.compilers));
}

} // namespace

std::optional<Maker> maker_of(const EntrySummary& entry) {
  const auto field = [&](std::string_view name) { return value_of(entry.key_fields, name); };
  if (field(key_field::driver) == any_driver) {
    return std::nullopt;
  }
  Maker maker{.version = std::string(field(key_field::driver)),
              .build = std::string(field(key_field::driver_library)),
              .compilers = split(
                  concat(field(key_field::compiler), compiler_separator, entry.details.compiler),
                  compiler_separator)};
  std::ranges::sort(maker.compilers);
  // Not the features: they include what the driver offers, which an upgrade changes.
  // Nor the target of a named device: only the binaries of newer drivers give it away.
  const std::string_view hardware =
      field(key_field::device_name).empty() ? key_field::target : key_field::device_name;
  for (const std::string_view name : {key_field::api, hardware, {"device.id"}}) {
    append_field(maker.place, name, field(name));
  }
  return maker;
}

bool is_older_version(std::string_view version, std::string_view than) {
  return numbers_in(version) < numbers_in(than);
}

bool is_replaced(const Maker& maker, const Makers& makers) {
  const os::Time last_made = makers.at(maker);
  return std::ranges::any_of(makers, [&](const auto& rival) {
    const auto& [other, other_last_made] = rival;
    return other.place == maker.place &&
           (other.version == maker.version
                ? other_last_made > last_made && !is_same_build(maker, other)
                : is_older_version(maker.version, other.version));
  });
}

std::vector<PruneCandidate> choose_victims(std::vector<PruneCandidate> candidates,
                                           const Makers& makers, const PrunePolicy& policy,
                                           Layout layout) {
  std::set<const Maker*> replaced;
  for (const auto& [maker, last_made] : makers) {
    if (policy.stale && is_replaced(maker, makers)) {
      replaced.insert(&maker);
    }
  }
  std::ranges::sort(candidates, std::greater(), [](const PruneCandidate& candidate) {
    return std::tie(candidate.entry.last_used, candidate.entry.key);
  });

  // Keeps the most recently used until the first that does not fit. The victims move to the front,
  // since a second list could be as long as this one.
  std::size_t victim_count = 0;
  DiskTally tally;
  std::uint64_t size = 0;
  for (const auto& [entry, maker] : candidates) {
    bool goes = policy.dooms_by_itself(entry) || replaced.contains(maker);
    if (!goes) {
      if (layout == Layout::Syclcache) {
        tally.add(entry.key, entry.size);
        size = tally.total();
      } else {
        size += entry.size;
      }
      goes = policy.max_size != 0 && size > policy.max_size;
    }
    if (goes) {
      candidates[victim_count++] = {entry, maker};
    }
  }
  candidates.resize(victim_count);
  std::ranges::sort(candidates, {}, &PruneCandidate::key);
  return candidates;
}

} // namespace syclcache::admin
