#include "cache/helper.hpp"
#include "cache/reporting.hpp"
#include "cli/verb.hpp"
#include "doctor/checks.hpp"
#include "doctor/drivers.hpp"
#include "doctor/program/report.hpp"
#include "launch/hooks.hpp"
#include "launch/pending_entries.hpp"
#include "launch/supervisor.hpp"
#include "options/precompile_options.hpp"
#include "os/process.hpp"
#include "os/signals.hpp"
#include "output/console.hpp"
#include "output/explanations.hpp"
#include "output/json_writer.hpp"
#include "output/phrases.hpp"

#include <algorithm>
#include <system_error>
#include <variant>

#include <sys/wait.h>
#include <unistd.h>

// `doctor` checks this machine, or watches one program run, and prints what it finds.
namespace syclcache::cli {
namespace {

struct WatchedRun {
  /// The status as waitpid() gives it.
  int wait_status = 0;
  doctor::ProgramReport report;
};

SummaryFile create_diagnosis_file(const os::Environment& environment) try {
  return SummaryFile(os::value_of(environment, "TMPDIR").value_or("/tmp"));
} catch (const std::system_error& error) {
  throw InvalidValue(concat(error.what(), ". Set TMPDIR to a folder that you may write to."));
}

/// Runs the invocation's command as `run` does, and reports on it. With --json, the command's
/// output goes to standard error. If it cannot be started, this says why and returns the status for
/// that.
std::variant<WatchedRun, ExitStatus> run_watched(const Invocation& invocation) {
  os::Environment environment = invocation.environment;
  for (const Assignment& assignment : cache_variables(invocation)) {
    environment[assignment.name] = assignment.value;
  }
  const SummaryFile events = create_diagnosis_file(environment);
  environment[diagnosis_file_variable] = events.path();
  // The status alone cannot tell that the command has not started, since a shell ends with 127 too.
  const os::File not_started = os::create_memory_file("syclcache-not-started");
  const auto start = [&] {
    if (invocation.wants_json()) {
      ::dup2(STDERR_FILENO, STDOUT_FILENO);
    }
    const ExitStatus failure = execute(invocation.operands, environment);
    [[maybe_unused]] const int ignored = ::ftruncate(not_started.descriptor(), 1);
    return static_cast<int>(failure);
  };
  doctor::ProcessWatch watch(environment);
  const int status = supervise(start, [&watch] { return watch.look(); });
  if (not_started.status().size > 0) {
    return static_cast<ExitStatus>(WEXITSTATUS(status));
  }
  const std::vector<Event> reported = decode_events(events.content());
  wait_for_pending_entries(invocation.settings(), PendingEntries::WaitBriefly);
  return WatchedRun{status,
                    doctor::report_on_program(reported, watch, status, invocation.settings())};
}

using doctor::Finding;
using doctor::Findings;
using doctor::Severity;

std::string_view name_of(Severity severity) {
  return severity == Severity::Ok ? "ok" : severity == Severity::Note ? "note" : "problem";
}

Findings examine(const Invocation& invocation) {
  Findings findings;
  doctor::check_configuration(invocation.configuration, findings);
  const std::uint64_t largest_entry = doctor::check_roots(invocation.settings(), findings);
  doctor::check_record(invocation.settings(), largest_entry, findings);

  doctor::CheckContext surroundings{concat(hook_folder(), driver_helper_name),
                                    invocation.environment, invocation.environment,
                                    invocation.settings()};
  for (const Assignment& assignment : hook_variables(invocation)) {
    surroundings.hooked[assignment.name] = assignment.value;
  }
  defer_signals_for_cleanup();
  std::vector<PresentDevice> devices;
  for (const Api api : all_apis) {
    std::ranges::move(doctor::check_api(api, surroundings, findings), std::back_inserter(devices));
  }
  if (devices.empty()) {
    findings.push_back({"device", Severity::Note, "none was found",
                        "If this machine has one, install its driver and check your right to use "
                        "/dev/dri."});
  }
  doctor::check_ocloc(invocation.value(ocloc_option.name).value_or("ocloc"), invocation.environment,
                      devices, findings);
  doctor::check_other_caches(invocation.environment, findings);
  return findings;
}

std::uint64_t count_problems(const Findings& findings) {
  return static_cast<std::uint64_t>(
      std::ranges::count(findings, Severity::Problem, &Finding::severity));
}

void write_findings(JsonWriter& json, const Findings& findings, const std::string& root) {
  json.member_or_null("dir", root).member("problems", count_problems(findings));
  json.key("findings").begin_array();
  for (const Finding& finding : findings) {
    json.begin_object().member("check", finding.check).member("status", name_of(finding.severity));
    json.member("text", finding.text).member_or_null("remedy", finding.remedy).end();
  }
  json.end();
}

std::string_view name_of(doctor::HookState state) {
  constexpr std::string_view names[] = {"unused", "reached", "off", "not_reached", "unreported"};
  static_assert(std::size(names) == static_cast<int>(doctor::HookState::Unreported) + 1);
  return names[static_cast<int>(state)];
}

void write_process(JsonWriter& json, const doctor::ProcessReport& report) {
  const doctor::Process& process = report.process;
  json.begin_object().member("pid", process.id).member("program", process.program);
  json.member_or_null("executable", process.executable).member("hits", process.hits);
  json.member("misses", process.misses).member("uncacheable", process.uncacheable);
  for (const Api api : all_apis) {
    const doctor::ApiUse& use = report.apis[api];
    const doctor::ApiEvents& events = process.apis[api];
    json.key(syclcache::name_of(api)).begin_object().member("hook", name_of(use.state));
    json.member_or_null("reason", use.reason).member_or_null("loader", use.loader);
    json.member("drivers", use.drivers);
    json.member("devices", std::vector(events.devices.begin(), events.devices.end()));
    json.member("binaries", events.binaries).end();
  }
  json.end();
}

void write_run(JsonWriter& json, const WatchedRun& run) {
  const int status = run.wait_status;
  WIFEXITED(status) ? json.member("exit_status", WEXITSTATUS(status)).key("signal").null()
                    : json.key("exit_status").null().member("signal", WTERMSIG(status));
  json.key("processes").begin_array();
  for (const doctor::ProcessReport& process : run.report.processes) {
    write_process(json, process);
  }
  write_explanations(json.end().key("misses"), run.report.misses);
}

/// Does not use a Table, which would cut a path or a remedy short in order to fit the terminal.
void print_findings(const Findings& findings) {
  constexpr std::size_t status_width = 9;
  constexpr std::size_t check_width = 19;
  const auto padded = [](std::string_view text, std::size_t width) {
    return concat(text, std::string(width - std::min(width, text.size()), ' '));
  };
  for (const Finding& finding : findings) {
    print(concat(styled(padded(name_of(finding.severity), status_width),
                        finding.severity == Severity::Problem ? Style::Bad : Style::Plain),
                 padded(finding.check, check_width), printable(finding.text), '\n'));
    if (!finding.remedy.empty()) {
      print(concat(padded("", status_width + check_width), printable(finding.remedy), '\n'));
    }
  }
  const std::uint64_t problems = count_problems(findings);
  print(concat('\n', problems == 0 ? "No problems" : counted(problems, "problem"), " found.\n"));
}

/// `run` is null if no command was given.
ExitStatus conclude(const Invocation& invocation, const Findings& findings, const WatchedRun* run) {
  if (invocation.wants_json()) {
    JsonWriter json;
    write_findings(json, findings, invocation.settings().dir);
    if (run != nullptr) {
      write_run(json.member("command", invocation.operands), *run);
    }
    json.finish();
  } else {
    // The command's own output may end in the middle of a line.
    print(run != nullptr ? "\n" : "");
    print_findings(findings);
  }
  return count_problems(findings) == 0 ? ExitStatus::Done : ExitStatus::Failed;
}

ExitStatus diagnose_command(const Invocation& invocation) {
  if (invocation.has(ocloc_option.name)) {
    throw InvalidValue("--ocloc has no effect on a command. Leave out one of the two.");
  }
  const std::variant<WatchedRun, ExitStatus> result = run_watched(invocation);
  const WatchedRun* run = std::get_if<WatchedRun>(&result);
  if (run == nullptr) {
    return std::get<ExitStatus>(result);
  }
  Findings findings;
  doctor::check_configuration(invocation.configuration, findings);
  doctor::check_roots(invocation.settings(), findings);
  std::erase_if(findings, [](const Finding& finding) {
    return finding.severity != Severity::Problem && finding.check != "root" &&
           (finding.check != "mode" || finding.severity == Severity::Ok);
  });
  findings.insert(findings.end(), run->report.findings.begin(), run->report.findings.end());
  return conclude(invocation, findings, run);
}

ExitStatus run_doctor(const Invocation& invocation) {
  if (!invocation.operands.empty()) {
    return diagnose_command(invocation);
  }
  if (invocation.has(keep_other_caches_option.name)) {
    throw InvalidValue("--keep-other-caches needs a command, as in 'syclcache doctor "
                       "--keep-other-caches -- ./program'.");
  }
  return conclude(invocation, examine(invocation), nullptr);
}

} // namespace

Verb doctor_verb() {
  return {.name = "doctor",
          .summary = "Check that caching works here or for a program, and say how to mend it",
          .options = {ocloc_option, keep_other_caches_option, json_option},
          .operands = Operands::Command,
          .operand_names = "[-- COMMAND [ARGUMENT...]]",
          .examples = {"syclcache doctor", "syclcache doctor -- ./simulation input.dat",
                       "srun -N 1 syclcache doctor --dir /scratch/cache"},
          .bad_configuration = BadConfiguration::LeaveToVerb,
          .action = run_doctor};
}

} // namespace syclcache::cli
