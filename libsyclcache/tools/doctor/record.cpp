#include "admin/explain/explain.hpp"
#include "config/units.hpp"
#include "doctor/checks.hpp"
#include "doctor/findings.hpp"
#include "os/text.hpp"
#include "store/counters.hpp"
#include "store/size_limit.hpp"
#include "store/store.hpp"

#include <algorithm>
#include <map>
#include <set>

// This file judges by the record of misses whether the cache has been of use lately.
//
// An entry's time of last use is too coarse to tell whether anything has hit. So each miss has the
// count of hits at its time, and a finding is a problem only where that count has stood still, or
// has grown more slowly than the misses.
namespace syclcache::doctor {
namespace {

using admin::Explanation;
using admin::MissCause;

constexpr int recent_days = 7;

/// A cache that has been of use may well meet a few odd builds in a row.
constexpr std::size_t fruitless_builds_of_problem = 5;

/// Somebody who tries out options, or edits a kernel, makes a few runs in a row miss too.
constexpr std::size_t changing_runs_of_note = 3;
constexpr std::size_t changing_runs_of_problem = 5;

/// A full cache evicts, and now and then somebody wants such an entry back.
constexpr std::size_t early_evictions_of_finding = 2;

struct RecentRecord {
  /// The newest miss comes first.
  std::vector<Explanation> misses;
  Counters counters;

  std::uint64_t hits_since(const Miss& miss) const {
    const std::uint64_t hits = counters[Counter::Hits];
    // A smaller count means that the counters were set to zero meanwhile.
    return hits >= miss.hits_before ? hits - miss.hits_before : hits;
  }
};

RecentRecord read_recent_record(const std::string& root) {
  const auto tree = Tree::open(root);
  if (!tree) {
    return {};
  }
  RecentRecord record{admin::explain_record(root).misses, read_counters(*tree)};
  const os::Time start = os::now() - std::chrono::days(recent_days);
  std::erase_if(record.misses, [start](const Explanation& one) { return one.miss.time < start; });
  return record;
}

/// A miss has its reason in words only, which cache/write_back.cpp chooses.
constexpr std::string_view words_before_limit = "size limit of ";

bool was_too_large(const Miss& miss, std::uint64_t limit) {
  return limit != 0 && miss.outcome == MissOutcome::NotStored &&
         miss.reason.find(concat(words_before_limit, format_size(limit))) != std::string::npos;
}

/// Builds that are too large for the limit are left to check_limit().
void check_unstored(const RecentRecord& record, std::uint64_t limit, Findings& findings) {
  std::vector<const Miss*> unstored;
  std::set<Digest> stored_since;
  // It counts the latest of them, after which nothing has been stored and nothing has hit.
  std::size_t in_a_row = 0;
  for (const Explanation& explanation : record.misses) {
    const Miss& miss = explanation.miss;
    if (miss.key &&
        (miss.outcome == MissOutcome::Stored || miss.outcome == MissOutcome::HandedOver)) {
      stored_since.insert(*miss.key);
    } else if (left_no_entry(miss) && !was_too_large(miss, limit) &&
               !(miss.key && stored_since.contains(*miss.key))) {
      unstored.push_back(&miss);
      in_a_row += stored_since.empty() && record.hits_since(miss) == 0 ? 1 : 0;
    }
  }
  if (unstored.empty()) {
    return;
  }
  const Miss& latest = *unstored.front();
  const std::string example =
      concat(latest.outcome == MissOutcome::Uncacheable ? "was uncacheable" : "was not stored",
             ", in ", latest.program);
  const bool was_never_of_use =
      record.counters[Counter::Hits] == 0 && record.counters[Counter::Stores] == 0;
  // The limit that it has met is not today's, and has probably been raised for this very reason.
  const bool may_be_mended = latest.reason.find(words_before_limit) != std::string::npos;
  if (in_a_row >= (was_never_of_use && !may_be_mended ? 1 : fruitless_builds_of_problem)) {
    findings.push_back(finding_of_unstored(
        "recent_builds", Severity::Problem,
        concat("nothing is being cached: ", count_of(in_a_row, "build"),
               " left no entry, and nothing has hit since. The latest ", example),
        latest));
  } else {
    findings.push_back(finding_of_unstored("recent_builds", Severity::Note,
                                           concat(unstored.size(), " of ",
                                                  count_of(record.misses.size(), "recent build"),
                                                  " left no entry. The latest ", example),
                                           latest));
  }
}

/// Returns whether an earlier run has built the same thing, apart from something that the program
/// decides.
bool repeats_earlier_run(const Explanation& explanation) {
  const auto& nearest = explanation.nearest;
  return explanation.cause == MissCause::Differs && nearest &&
         nearest->summary.details.created < explanation.miss.run &&
         nearest->summary.details.program == explanation.miss.program &&
         std::ranges::none_of(
             nearest->differences,
             [](const admin::Difference& difference) {
               return difference.field == key_field::api || difference.field == key_field::driver ||
                      difference.field.starts_with(key_field::device_prefix);
             });
}

/// Looks for a key that changes at every run. `misses` are those of one program.
void check_changing_key(std::span<const Explanation* const> misses, const RecentRecord& record,
                        Findings& findings) {
  // For each run, the newest first, it has a miss that repeats an earlier run, or null.
  std::map<os::Time, const Explanation*, std::greater<>> runs;
  for (const Explanation* explanation : misses) {
    const Explanation*& repeat = runs[explanation->miss.run];
    repeat = repeat == nullptr && repeats_earlier_run(*explanation) ? explanation : repeat;
  }
  // The run that made the first entry counts too.
  std::size_t count = 1;
  std::size_t without_hits = 1;
  for (auto run = runs.begin(); run != runs.end() && run->second != nullptr; ++run) {
    ++count;
    without_hits += record.hits_since(run->second->miss) == 0 ? 1 : 0;
  }
  if (count < changing_runs_of_note) {
    return;
  }
  const Explanation& latest = *runs.begin()->second;
  const bool is_problem = without_hits >= changing_runs_of_problem;
  findings.push_back(
      {"unused_entries", is_problem ? Severity::Problem : Severity::Note,
       concat(is_problem ? without_hits : count, " runs of ", latest.miss.program,
              " in a row have built the same kernels under a new key",
              is_problem ? ", and no entry has been used again" : "", ". In the latest, ",
              latest.reasons.empty() ? "the key differed" : latest.reasons.front()),
       "'syclcache explain' shows what differs. If that is a time, a random number or a temporary "
       "path, keep it the same, or pass it to the kernel as an argument."});
}

void check_changing_keys(const RecentRecord& record, Findings& findings) {
  std::map<std::string_view, std::vector<const Explanation*>> by_program;
  for (const Explanation& explanation : record.misses) {
    if (explanation.miss.key) {
      by_program[explanation.miss.program].push_back(&explanation);
    }
  }
  for (const auto& [program, misses] : by_program) {
    check_changing_key(misses, record, findings);
  }
}

void check_limit(const RecentRecord& record, std::uint64_t limit, std::uint64_t largest_entry,
                 Findings& findings) {
  const auto add = [&](Severity severity, const std::string& text) {
    findings.push_back({"limit", severity, text, std::string(raise_the_limit)});
  };
  const auto too_large = std::ranges::find_if(
      record.misses, [limit](const Explanation& one) { return was_too_large(one.miss, limit); });
  if (!fits_alone(1, limit)) {
    add(Severity::Problem,
        concat("the size limit of ", format_size(limit), " holds no entry at all"));
  } else if (too_large != record.misses.end()) {
    findings.push_back(finding_of_unstored(
        "limit", Severity::Problem, concat(too_large->miss.program, " has to build at every run"),
        too_large->miss));
  } else if (!fits_alone(largest_entry, limit)) {
    add(Severity::Problem,
        concat("the size limit of ", format_size(limit), " cannot hold an entry of ",
               format_size(largest_entry), " that is in the cache"));
  }

  std::size_t evicted = 0;
  std::uint64_t hits = 0;
  for (const Explanation& explanation : record.misses) {
    if (explanation.cause == MissCause::Evicted) {
      ++evicted;
      hits = record.hits_since(explanation.miss);
    }
  }
  if (evicted >= early_evictions_of_finding) {
    add(evicted > hits ? Severity::Problem : Severity::Note,
        concat("entries were evicted before their next use, and built again, ", evicted,
               " times lately, against ", count_of(hits, "hit")));
  }
}

} // namespace

void check_record(const Settings& settings, std::uint64_t largest_entry, Findings& findings) {
  if (!stores_builds(settings.mode)) {
    return;
  }
  std::uint64_t limit = 0;
  RecentRecord record;
  try {
    limit = limit_for_writing(settings).size;
    record = read_recent_record(settings.dir);
  } catch (const std::runtime_error& error) {
    findings.push_back(
        {"recent_builds", Severity::Note, concat("they are not known: ", error.what())});
    return;
  }
  if (limit != settings.max_size && settings.max_size_source != LimitSource::Default) {
    findings.push_back(
        {"limit", Severity::Note,
         concat("the cache's own limit is ", limit == 0 ? "none" : format_size(limit),
                ", and max_size here does not change it"),
         "'syclcache limit SIZE' does."});
  }
  const std::size_t before = findings.size();
  check_unstored(record, limit, findings);
  check_changing_keys(record, findings);
  check_limit(record, limit, largest_entry, findings);
  if (findings.size() > before) {
    return;
  }
  if (record.counters == Counters{} && record.misses.empty()) {
    findings.push_back({"recent_builds", Severity::Note, "no program has used this cache yet",
                        "If one should have, 'syclcache doctor -- PROGRAM' tells why it has not."});
  } else if (record.misses.empty()) {
    findings.push_back({"recent_builds", Severity::Ok,
                        concat("no miss is recorded for the last ", recent_days, " days")});
  } else {
    findings.push_back({"recent_builds", Severity::Ok,
                        concat(count_of(record.misses.size(), "miss", "misses"), ", and ",
                               count_of(record.hits_since(record.misses.back().miss), "hit"),
                               " since the first")});
  }
}

} // namespace syclcache::doctor
