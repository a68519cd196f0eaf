#include "doctor/program/report.hpp"

#include "admin/explain/explain.hpp"
#include "doctor/drivers.hpp"
#include "doctor/findings.hpp"
#include "doctor/program/processes.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <cstring>

#include <sys/wait.h>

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

/// Returns the advice for a cause, which is empty where nothing is amiss.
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

/// Returns a finding whose text is meant to follow a count, such as "3 misses".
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

/// Says what the processes of one program have asked of the cache, and what was declined.
void check_builds(std::span<const Process* const> processes, Findings& findings) {
  Process total;
  std::uint64_t ended = 0;
  std::uint64_t binaries = 0;
  for (const Process* process : processes) {
    total.hits += process->hits;
    total.misses += process->misses;
    total.uncacheable += process->uncacheable;
    ended += process->records.size() - process->uncacheable;
    binaries += process->apis.opencl.binaries + process->apis.level_zero.binaries;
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

/// Says why the misses missed, and what came of them. Those that are alike make one finding.
void check_misses(std::span<const admin::Explanation> misses, Findings& findings) {
  Findings each;
  for (const admin::Explanation& explanation : misses) {
    if (explanation.miss.outcome != MissOutcome::Uncacheable) {
      each.push_back(finding_of_miss(explanation));
    }
  }
  add_counted(each, "miss", "misses", findings);
}

/// Each miss is compared with the entries that it resembles, so their number is limited.
constexpr std::size_t max_explained_misses = 200;

/// Adds the finding unless it is there already. The ranks of a job all have the same findings.
void add_once(Findings& findings, Finding finding) {
  if (std::ranges::none_of(findings, [&finding](const Finding& other) {
        return other.check == finding.check && other.text == finding.text;
      })) {
    findings.push_back(std::move(finding));
  }
}

void check_other_loaders(const Process& process, const ApiUse& use, Findings& findings) {
  const ApiEvents& events = process.apis.opencl;
  const auto named = [](const std::string& loader) {
    return loader.empty() ? "a loader that is built in" : "the loader " + loader;
  };
  for (const std::string& loader : events.refused_loaders) {
    add_once(findings,
             {"opencl_hook", Severity::Problem,
              concat("the hook cannot follow ", named(loader), " of ", process.program,
                     " to all drivers, so builds through it may not be cached"),
              "Have all parts of the program use one loader that supports layers, such as the "
              "libOpenCL.so.1 of ocl-icd 2.3."});
  }
  if (use.state != HookState::Reached) {
    return;
  }
  for (std::size_t index = 1; index < events.loaders.size(); ++index) {
    if (!events.refused_loaders.contains(events.loaders[index])) {
      add_once(findings, {"opencl_hook", Severity::Ok,
                          concat("also reached by ", process.program, ", with ",
                                 named(events.loaders[index]))});
    }
  }
  const ProcessSnapshot snapshot = process.snapshot.value_or(ProcessSnapshot{});
  for (const std::string& loader : snapshot.libraries.apis.opencl.loaders) {
    if (std::ranges::count(events.loaders, loader) == 0 &&
        !events.refused_loaders.contains(loader)) {
      add_once(findings,
               {"opencl_hook", Severity::Note,
                concat(process.program, " also has ", named(loader),
                       ", which was not seen to start a driver. If it did, its builds are cached "
                       "only on drivers for which another loader has made a program"),
                concat("If the program uses it, have it opened without RTLD_DEEPBIND. ",
                       reach_loader_without_layers)});
    }
  }
}

void check_hook_in(const ProcessReport& report, Api api, Findings& findings) {
  const Process& process = report.process;
  const ApiUse& use = report.apis[api];
  const std::string_view check = api_names[api].hook_check;
  const std::string who =
      concat(process.program, use.loader.empty() ? "" : ", with the loader " + use.loader);
  // DPC++ starts the drivers of both APIs and uses one, and the linked library needs no hook.
  const Severity severity_of_bypass = process.requests() > 0 ? Severity::Note : Severity::Problem;
  switch (use.state) {
  case HookState::Unused:
    if (!use.loader.empty()) {
      add_once(findings,
               {check, Severity::Ok, concat("not needed by ", who, ": it started no driver")});
    }
    return;
  case HookState::Reached:
    add_once(findings, {check, Severity::Ok, "reached by " + who});
    break;
  case HookState::Off:
    add_once(findings,
             {check, severity_of_bypass, "turned off by the settings for " + who,
              "To cache this API's builds, set SYCLCACHE_MODE=on and SYCLCACHE_HOOKS=all."});
    break;
  case HookState::NotReached:
    add_once(findings,
             {check, severity_of_bypass,
              concat("not reached by ", process.program,
                     process.requests() > 0 ? ", which uses the cache in another way: " : ": ",
                     use.reason),
              use.remedy});
    break;
  case HookState::Unreported:
    add_once(findings, {check, Severity::Problem,
                        concat("reached by ", process.program,
                               ", but what it did is not known: ", use.reason),
                        use.remedy});
    break;
  }
  if (api == Api::OpenCl) {
    check_other_loaders(process, use, findings);
  }
  for (const std::string& device : process.apis[api].devices) {
    add_once(findings, {"device", Severity::Ok, concat(name_of(api), ": ", device)});
  }
  if (process.apis[api].devices.empty() && !use.drivers.empty()) {
    add_once(findings,
             {"driver", Severity::Ok,
              concat(name_of(api), ": ", process.program, " loaded ", join(use.drivers, ", "))});
  }
}

bool has_state(const ProcessReport& report, HookState state) {
  return report.apis.opencl.state == state || report.apis.level_zero.state == state;
}

/// Returns whether the process's counts say what it has built. They do not if some of its calls
/// have bypassed the hooks.
bool has_telling_counts(const ProcessReport& report) {
  return report.process.requests() > 0 ||
         (has_state(report, HookState::Reached) && !has_state(report, HookState::NotReached) &&
          !has_state(report, HookState::Off) && report.process.apis.opencl.refused_loaders.empty());
}

void check_builds_of_each_program(std::span<const ProcessReport> reports, Findings& findings) {
  std::map<std::string_view, std::vector<const Process*>> by_program;
  for (const ProcessReport& report : reports) {
    if (has_telling_counts(report)) {
      by_program[report.process.program].push_back(&report.process);
    }
  }
  for (const auto& [program, processes] : by_program) {
    check_builds(processes, findings);
  }
}

/// Explains each miss against the stores of its own process, which a job script may have chosen.
admin::Explanations explain_latest(std::span<const ProcessReport> reports, const Settings& settings,
                                   Findings& findings) {
  std::vector<std::string> own_roots = settings.readonly_dirs;
  own_roots.insert(own_roots.begin(), settings.dir);
  std::map<std::vector<std::string>, std::vector<Miss>> by_roots;
  for (const ProcessReport& report : reports) {
    const Process& process = report.process;
    const auto& roots = process.roots.empty() ? own_roots : process.roots;
    if (roots.front() != settings.dir) {
      add_once(findings, {"root", Severity::Note,
                          concat(process.program, " has used the cache in ", roots.front()),
                          "Give the other verbs that folder with --dir."});
    }
    for (const Miss& miss : process.records) {
      by_roots[roots].push_back(miss);
    }
  }
  admin::Explanations all;
  for (auto& [roots, misses] : by_roots) {
    std::ranges::stable_sort(misses, {}, &Miss::time);
    all.recorded += misses.size();
    const std::size_t count = std::min(misses.size(), max_explained_misses - all.misses.size());
    misses.erase(misses.begin(), misses.end() - static_cast<std::ptrdiff_t>(count));
    admin::Explanations part = admin::explain_reported(roots, std::move(misses));
    std::ranges::move(part.misses, std::back_inserter(all.misses));
    std::ranges::move(part.errors, std::back_inserter(all.errors));
  }
  return all;
}

Finding finding_of_end(int wait_status) {
  if (wait_status == 0) {
    return {"command", Severity::Ok, "it ended with status 0"};
  }
  const int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
  const bool was_asked_to_stop = signal == SIGINT || signal == SIGTERM;
  return {
      "command", was_asked_to_stop ? Severity::Note : Severity::Problem,
      signal != 0 ? concat("it was killed by signal ", signal, " (", ::strsignal(signal), ')')
                  : concat("it ended with status ", WEXITSTATUS(wait_status)),
      concat(
          "The findings cover what it did until then.",
          was_asked_to_stop
              ? ""
              : " To see whether it fails without syclcache too, run it with SYCLCACHE_MODE=off.")};
}

} // namespace

ProgramReport report_on_program(std::span<const Event> events, const ProcessWatch& watch,
                                int wait_status, const Settings& settings) {
  ProgramReport report;
  Findings& findings = report.findings;
  bool has_used_driver = false;
  for (Process& process : gather_processes(events, watch.snapshots())) {
    has_used_driver |= process.has_reported;
    ProcessReport& added = report.processes.emplace_back(std::move(process));
    for (const Api api : all_apis) {
      added.apis[api] = judge_api_use(added.process, api, settings);
      has_used_driver |= added.apis[api].state != HookState::Unused;
      check_hook_in(added, api, findings);
    }
  }
  if (!watch.failure().empty()) {
    findings.push_back({"processes", Severity::Note,
                        concat("those that reach no hook could not be seen: ", watch.failure()),
                        "Mount /proc anew."});
  }
  if (!has_used_driver) {
    findings.push_back(
        {"processes", Severity::Problem,
         "no hook was reached, since none was seen to start a driver of OpenCL or Level Zero",
         "Only those two APIs are cached. If the work is done on another host, as another user or "
         "by a daemon, as with srun, sudo or docker, put 'syclcache doctor --' directly in front "
         "of the program there."});
  }

  check_builds_of_each_program(report.processes, findings);
  admin::Explanations explanations = explain_latest(report.processes, settings, findings);
  check_misses(explanations.misses, findings);
  if (explanations.recorded > explanations.misses.size()) {
    findings.push_back({"miss", Severity::Note,
                        concat("only the latest ", explanations.misses.size(), " of ",
                               explanations.recorded, " builds are explained")});
  }
  for (const std::string& error : explanations.errors) {
    add_once(findings, finding_from_message("miss", Severity::Note,
                                            "not all entries were compared: " + error, ""));
  }
  report.misses = std::move(explanations.misses);
  findings.push_back(finding_of_end(wait_status));
  return report;
}

} // namespace syclcache::doctor
