#include "doctor/checks.hpp"
#include "doctor/drivers.hpp"
#include "launch/hooks.hpp"
#include "options/compiler_options.hpp"
#include "os/interruption.hpp"
#include "output/console.hpp"
#include "output/json_writer.hpp"
#include "output/phrases.hpp"

#include <algorithm>

namespace syclcache::cli {
namespace {

using doctor::Finding;
using doctor::Findings;
using doctor::Severity;

std::string_view name_of(Severity severity) {
  return severity == Severity::Ok ? "ok" : severity == Severity::Note ? "note" : "problem";
}

Findings examine(const Invocation& invocation) {
  Findings findings;
  doctor::check_configuration(invocation.configuration, findings);
  doctor::check_roots(invocation.settings(), findings);

  doctor::Surroundings surroundings{concat(hook_folder(), driver_helper_name),
                                    invocation.environment, invocation.environment,
                                    invocation.settings()};
  for (const Assignment& assignment : hook_variables(invocation)) {
    surroundings.hooked[assignment.name] = assignment.value;
  }
  defer_signals_for_cleanup();
  std::vector<PresentDevice> devices;
  for (const Api api : {Api::OpenCl, Api::LevelZero}) {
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

void print_findings_as_json(const Findings& findings, std::uint64_t problems,
                            const std::string& root) {
  JsonWriter json;
  json.member_or_null("dir", root).member("problems", problems).key("findings").begin_array();
  for (const Finding& finding : findings) {
    json.begin_object().member("check", finding.check).member("status", name_of(finding.severity));
    json.member("text", finding.text).member_or_null("remedy", finding.remedy).end();
  }
  json.finish();
}

/// Not a table, which would cut a path or a remedy short in order to fit the terminal.
void print_findings(const Findings& findings, std::uint64_t problems) {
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
  print(concat('\n', problems == 0 ? "No problems" : counted(problems, "problem"), " found.\n"));
}

ExitStatus run_doctor(const Invocation& invocation) {
  const Findings findings = examine(invocation);
  const auto problems = static_cast<std::uint64_t>(
      std::ranges::count(findings, Severity::Problem, &Finding::severity));
  if (invocation.wants_json()) {
    print_findings_as_json(findings, problems, invocation.settings().dir);
  } else {
    print_findings(findings, problems);
  }
  return problems == 0 ? ExitStatus::Done : ExitStatus::Failed;
}

} // namespace

Verb doctor_verb() {
  return {.name = "doctor",
          .summary = "Check that caching works here, and say how to mend what does not",
          .options = {ocloc_option, json_option},
          .examples = {"syclcache doctor", "srun -N 1 syclcache doctor --dir /scratch/cache"},
          .bad_configuration = BadConfiguration::LeaveToVerb,
          .action = run_doctor};
}

} // namespace syclcache::cli
