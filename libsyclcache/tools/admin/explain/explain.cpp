#include "admin/explain/explain.hpp"

#include "admin/explain/differences.hpp"
#include "admin/explain/nearest.hpp"
#include "admin/own_store.hpp"
#include "admin/part_names.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <ranges>

namespace syclcache::admin {
namespace {

struct MissReason {
  MissCause cause;
  std::string reason;
};

/// Returns the reason that the program saw for itself during the lookup, if there was one.
std::optional<MissReason> reason_from_lookup(const Miss& miss) {
  if (miss.outcome == MissOutcome::Uncacheable) {
    return {{MissCause::Uncacheable, "uncacheable: " + miss.reason}};
  }
  switch (miss.obstacle) {
  case LookupProblem::Outdated:
    return {{MissCause::Differs, "the entry " + miss.obstacle_detail}};
  case LookupProblem::RebuildMode:
    return {{MissCause::RebuildMode, "the mode was rebuild"}};
  case LookupProblem::Refused:
    return {{MissCause::Refused, "the driver refused the entry " + miss.obstacle_detail}};
  case LookupProblem::Damaged:
    return {{MissCause::Damaged, "the entry was damaged " + miss.obstacle_detail}};
  case LookupProblem::Unreadable:
    return {{MissCause::Unreadable, "a store could not be read: " + miss.obstacle_detail}};
  case LookupProblem::None:
    break;
  }
  return std::nullopt;
}

class MissHistory {
public:
  MissHistory() = default;
  explicit MissHistory(const Tree& tree)
      : misses_(read_misses(tree)), removals_(read_removals(tree)) {}

  const std::vector<Miss>& misses() const { return misses_; }

  /// Returns the last miss before that time that led to a build of this key, or null.
  const Miss* build_of(const std::optional<Digest>& key, os::Time before) const {
    for (const Miss& miss : misses_ | std::views::reverse) {
      if (miss.time < before && miss.key == key && miss.outcome != MissOutcome::Denied) {
        return &miss;
      }
    }
    return nullptr;
  }

  /// Fills in what another process has recorded since the miss was handed over to it.
  void complete(Miss& miss) const {
    for (const Miss& recorded : misses_) {
      if (miss.outcome == MissOutcome::HandedOver && recorded.time == miss.time &&
          recorded.key == miss.key) {
        miss = recorded;
      }
    }
  }

  /// Explains the miss by the last thing that happened to the very entry that it looked for.
  std::optional<MissReason> reason_for(const Miss& miss) const {
    const Miss* build = build_of(miss.key, miss.time);
    const Removal* removal = removal_before(miss);
    if (removal != nullptr && (build == nullptr || removal->time > build->time)) {
      return removal->remover == RemovalCause::Eviction
                 ? MissReason{MissCause::Evicted,
                              "evicted, to keep the cache within its size limit"}
                 : MissReason{MissCause::Removed,
                              "evicted by 'syclcache prune' or 'syclcache clear'"};
    }
    if (build == nullptr) {
      return std::nullopt;
    }
    if (build->outcome == MissOutcome::BuildFailed) {
      return {{MissCause::FailedBefore, "the last build of it failed, and failures are not kept"}};
    }
    if (build->outcome == MissOutcome::HandedOver) {
      return {{MissCause::Concurrent, "another process was still storing it, or had been killed"}};
    }
    if (build->outcome == MissOutcome::NotStored || build->outcome == MissOutcome::GivenUp) {
      return {
          {MissCause::NotStoredBefore, "the last build of it was not stored: " + build->reason}};
    }
    if (build->finished > miss.time) {
      return {{MissCause::Concurrent, concat(build->program, " was still building it")}};
    }
    return {{MissCause::Removed, "it was stored before, and its file has been removed since"}};
  }

private:
  const Removal* removal_before(const Miss& miss) const {
    for (const Removal& removal : removals_ | std::views::reverse) {
      const auto is_included = [&removal](const Digest& key) { return removal.includes(key); };
      if (removal.time < miss.time && ((miss.key && is_included(*miss.key)) ||
                                       std::ranges::any_of(miss.alternatives, is_included))) {
        return &removal;
      }
    }
    return nullptr;
  }

  std::vector<Miss> misses_;
  std::vector<Removal> removals_;
};

/// The record leaves out a key that is very large, but the entry has it too.
void complete_from_own_entry(Miss& miss, const std::string& root) {
  const auto own =
      miss.key && miss.key_fields.empty() ? describe_entry(root, {*miss.key}) : std::nullopt;
  if (own && own->summary) {
    miss.key_fields = own->summary->key_fields;
  }
}

void explain_by_nearest(Explanation& explanation, NearestEntry nearest,
                        const MissHistory& history) {
  Miss& miss = explanation.miss;
  describe_differences(nearest.differences, miss, nearest.summary,
                       history.build_of(nearest.key, miss.time));
  explanation.cause = nearest.differences.empty() ? MissCause::OutOfReach : MissCause::Differs;
  for (const Difference& difference : nearest.differences) {
    if (!difference.words.empty()) {
      explanation.reasons.push_back(difference.words);
    }
  }
  if (nearest.differences.size() == 1 &&
      own_name(nearest.differences.front().field) == key_field::part) {
    explanation.cause = MissCause::NeverBuilt;
    return;
  }
  if (nearest.differences.empty()) {
    explanation.reasons = {
        concat("the entry in ", nearest.root,
               " fits, but it came later or the program did not use that store")};
  }
  if (miss.kernels.empty() && !origin_of_part(miss.key_fields)) {
    // Without kernels of its own, the miss can only have been matched by its code.
    miss.kernels = nearest.summary.details.kernels;
  }
  explanation.nearest = std::move(nearest);
}

Explanation explain_one(const Miss& miss, std::optional<NearestEntry> nearest,
                        const MissHistory& history) {
  Explanation explanation{miss};
  std::optional<MissReason> known = reason_from_lookup(miss);
  const std::optional<MissReason> past = history.reason_for(miss);
  if (known && known->cause == MissCause::Unreadable && !past && nearest &&
      !nearest->differences.empty()) {
    // One read-only store that is out of order would otherwise hide the reason for every miss.
    explain_by_nearest(explanation, std::move(*nearest), history);
    explanation.reasons.push_back(known->reason);
    return explanation;
  }
  if (!known) {
    known = past;
  }
  if (!known && !nearest) {
    known = miss.key_fields.empty()
                ? MissReason{MissCause::Unknown, "its key was too large to be recorded"}
                : MissReason{MissCause::NeverBuilt, "never built, as far as the cache remembers"};
  }
  if (known) {
    explanation.cause = known->cause;
    explanation.reasons = {known->reason};
  } else if (nearest) {
    explain_by_nearest(explanation, std::move(*nearest), history);
  }
  return explanation;
}

std::vector<Explanation> explain_all(std::span<const Miss> misses, NearestEntries candidates,
                                     const MissHistory& history, RecordedTexts& texts) {
  CodeMatcher matcher(texts);
  std::vector<Explanation> explanations;
  for (std::size_t index = 0; index < misses.size(); ++index) {
    const Miss& miss = misses[index];
    const auto nearest = std::ranges::find_if(candidates[index], [&](const NearestEntry& entry) {
      return matcher.are_related(miss, entry, history.build_of(entry.key, miss.time));
    });
    explanations.push_back(explain_one(
        miss,
        nearest != candidates[index].end() ? std::optional(std::move(*nearest)) : std::nullopt,
        history));
  }
  return explanations;
}

/// Both texts come from entries, so that the record of misses need hold no source.
void add_changed_lines(Explanation& explanation, RecordedTexts& texts) {
  if (!explanation.nearest || !explanation.miss.key) {
    return;
  }
  // An upgrade of a library may change thousands of headers.
  constexpr int max_compared_texts = 8;
  int compared = 0;
  for (Difference& difference : explanation.nearest->differences) {
    if (is_change_of_text(difference) && !difference.words.empty() &&
        compared++ < max_compared_texts) {
      const auto was = texts.text_of(explanation.nearest->key, difference.field);
      const auto now = texts.text_of(*explanation.miss.key, difference.field);
      if (was && now) {
        difference.changes = find_changed_lines(*was, *now);
      }
    }
  }
}

/// `latest` has the newest first.
Explanations explain_in_full(std::vector<Miss> latest, std::span<const std::string> roots,
                             const MissHistory& history) {
  Explanations result{.recorded = history.misses().size()};
  for (Miss& miss : latest) {
    complete_from_own_entry(miss, roots.front());
  }
  RecordedTexts texts(roots);
  result.misses = explain_all(latest, find_nearest(latest, roots, result.errors), history, texts);
  for (Explanation& explanation : result.misses) {
    add_changed_lines(explanation, texts);
  }
  return result;
}

MissHistory history_of(const std::string& root) {
  const auto tree = open_for_maintenance(root);
  return tree ? MissHistory(*tree) : MissHistory();
}

} // namespace

Explanations explain_misses(std::span<const std::string> roots, std::uint64_t limit) {
  const MissHistory history = history_of(roots.front());
  std::vector<Miss> latest(history.misses().rbegin(), history.misses().rend());
  latest.resize(std::min<std::uint64_t>(latest.size(), limit));
  return explain_in_full(std::move(latest), roots, history);
}

Explanations explain_reported(std::span<const std::string> roots, std::vector<Miss> misses) {
  MissHistory history;
  std::string failure;
  try {
    history = history_of(roots.front());
  } catch (const std::runtime_error& error) {
    failure = error.what();
  }
  std::ranges::reverse(misses);
  for (Miss& miss : misses) {
    history.complete(miss);
  }
  Explanations result = explain_in_full(std::move(misses), roots, history);
  if (!failure.empty()) {
    result.errors.push_back(std::move(failure));
  }
  return result;
}

Explanations explain_record(const std::string& root) {
  const MissHistory history = history_of(root);
  const std::vector<Miss> latest(history.misses().rbegin(), history.misses().rend());
  RecordedTexts texts({&root, 1});
  return {explain_all(latest, find_nearest_among_own(latest, root), history, texts), latest.size()};
}

} // namespace syclcache::admin
