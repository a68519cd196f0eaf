#include "doctor/program/builds.hpp"

#include "doctor/remedies.hpp"
#include "os/text.hpp"

#include <algorithm>

namespace syclcache::doctor {
namespace {

/// Adds each different finding once, after its count, and the worst first. A program may have
/// hundreds of different ones, so the rest is only counted.
void add_counted(const Findings& each, std::string_view noun, std::string_view plural,
                 Findings& findings) {
  constexpr std::size_t max_findings = 8;
  std::vector<std::pair<Finding, std::size_t>> groups;
  std::map<std::string_view, std::size_t> index_of_text;
  for (const Finding& finding : each) {
    const auto [place, is_new] = index_of_text.try_emplace(finding.text, groups.size());
    if (is_new) {
      groups.emplace_back(finding, 0);
    }
    ++groups[place->second].second;
  }
  std::ranges::stable_sort(groups, std::greater(),
                           [](const auto& group) { return group.first.severity; });
  groups.resize(std::min(groups.size(), max_findings));
  std::size_t left = each.size();
  for (auto& [finding, count] : groups) {
    finding.text = concat(count_of(count, noun, plural), finding.text);
    findings.push_back(std::move(finding));
    left -= count;
  }
  if (left > 0) {
    findings.push_back({each.front().check, Severity::Note, concat("and ", left, " more"),
                        "'syclcache explain --limit 100' lists the latest."});
  }
}

/// It is empty where nothing is amiss.
std::string_view remedy_of(admin::MissCause cause) {
  using enum admin::MissCause;
  switch (cause) {
  case NeverBuilt:
  case Removed:
  case FailedBefore:
  case NotStoredBefore:
  case Unknown:
    return {};
  case Differs:
    return "The next run hits if that stays as it is. 'syclcache explain' shows more.";
  case Evicted:
    return "If that happens often, raise the limit with 'syclcache limit SIZE'.";
  case Damaged:
    return "Run 'syclcache verify --repair', and check the disk.";
  case Unreadable:
    return "Mend that path, or choose another cache root.";
  case Refused:
    return "If it happens again, run 'syclcache verify'.";
  case Concurrent:
    return "Where one run follows another at once, start them with 'syclcache run --wait'.";
  case OutOfReach:
    return "Give the program that store in SYCLCACHE_READONLY_DIRS.";
  case RebuildMode:
  case Uncacheable:
    break;
  }
  return "If that is not meant, 'syclcache config' shows where it is set.";
}

/// Its text is to follow a count.
Finding finding_of_miss(const admin::Explanation& explanation) {
  constexpr std::size_t max_reasons = 3;
  const Miss& miss = explanation.miss;
  const std::span reasons(explanation.reasons);
  const std::string why = concat(" in ", miss.program, " (",
                                 join(reasons.first(std::min(reasons.size(), max_reasons)), "; "),
                                 reasons.size() > max_reasons ? "; and more), " : "), ");
  if (left_no_entry(miss)) {
    return finding_of_unstored(
        "miss", miss.reason.starts_with("the mode is") ? Severity::Note : Severity::Problem,
        why + "built but not stored", miss);
  }
  if (miss.outcome == MissOutcome::Denied) {
    return {"miss", Severity::Problem, why + "not built, since the mode is require-hit",
            "Fill the cache first, with SYCLCACHE_MODE=on or with 'syclcache precompile'."};
  }
  if (miss.outcome == MissOutcome::BuildFailed) {
    return {"miss", Severity::Note, why + "which the driver failed to build",
            "Failures are not cached. The program's build log has the error."};
  }
  const std::string_view remedy = remedy_of(explanation.cause);
  return {"miss", remedy.empty() ? Severity::Ok : Severity::Note,
          why + (miss.outcome == MissOutcome::Stored ? "built and stored"
                                                     : "built, and still being stored"),
          std::string(remedy)};
}

} // namespace

void check_builds(std::span<const Process* const> processes, Findings& findings) {
  Process total;
  std::uint64_t ended = 0;
  std::uint64_t binaries = 0;
  for (const Process* process : processes) {
    total.hits += process->hits;
    total.misses += process->misses;
    total.uncacheable += process->uncacheable;
    ended += process->records.size() - process->uncacheable;
    binaries += process->opencl.binaries + process->level_zero.binaries;
  }
  const std::string& program = processes.front()->program;
  const std::string loaded = count_of(binaries, "binary", "binaries");
  if (total.requests() == 0 && binaries > 0) {
    findings.push_back(
        {"builds", Severity::Note,
         concat(program, " built nothing and loaded ", loaded,
                ": it has a cache of its own, or its code was compiled ahead of time"),
         "That needs no remedy. syclcache answers when it builds, as after its own cache is "
         "emptied."});
    return;
  }
  if (total.requests() == 0) {
    findings.push_back({"builds", Severity::Note,
                        concat(program, " built no device code and loaded none"),
                        "Give it work that runs kernels, and see that it finds its device."});
    return;
  }
  findings.push_back(
      {"builds", Severity::Ok,
       concat(program, ": ", count_of(total.hits, "hit"), ", ",
              count_of(total.misses, "miss", "misses"), ", ", total.uncacheable, " declined",
              binaries > 0 ? concat(", and ", loaded, " of its own") : "")});
  if (total.misses > ended) {
    findings.push_back({"miss", Severity::Note,
                        concat(count_of(total.misses - ended, "build"), " of ", program,
                               " had not ended when the command did"),
                        "Only a build that ends is stored."});
  }
  Findings declined;
  const Severity severity =
      total.uncacheable == total.requests() ? Severity::Problem : Severity::Note;
  for (const Process* process : processes) {
    for (const Miss& miss : process->records) {
      if (miss.outcome == MissOutcome::Uncacheable) {
        declined.push_back(finding_of_unstored("declined", severity, " of " + program, miss));
      }
    }
  }
  add_counted(declined, "build", "builds", findings);
}

void check_misses(std::span<const admin::Explanation> misses, Findings& findings) {
  Findings each;
  for (const admin::Explanation& explanation : misses) {
    if (explanation.miss.outcome != MissOutcome::Uncacheable) {
      each.push_back(finding_of_miss(explanation));
    }
  }
  add_counted(each, "miss", "misses", findings);
}

} // namespace syclcache::doctor
