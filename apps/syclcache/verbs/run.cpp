#include "cli/verb.hpp"
#include "launch/hooks.hpp"
#include "launch/supervisor.hpp"
#include "os/process.hpp"
#include "output/console.hpp"
#include "output/phrases.hpp"
#include "runtime/summary_file.hpp"

#include <system_error>

namespace syclcache::cli {
namespace {

/// Returns only if the command cannot be run.
ExitStatus execute(const std::vector<std::string>& command, const os::Environment& environment) {
  try {
    os::replace_process(command, environment);
  } catch (const std::system_error& error) {
    print_error(error.what());
    return error.code() == std::errc::no_such_file_or_directory ? ExitStatus::NotFound
                                                                : ExitStatus::CannotExecute;
  }
}

std::string summary_line(const Counters& counters) {
  const auto time = [&](Counter counter) {
    return format_duration(os::Duration(counters[counter]));
  };
  std::string line = concat(counted(counters[Counter::Hits], "hit"), ", ",
                            counted(counters[Counter::Builds], "build"));
  if (counters[Counter::Builds] > 0) {
    line += concat(" in ", time(Counter::BuildTime));
  }
  if (counters[Counter::Uncacheable] > 0) {
    line += concat(" (", counters[Counter::Uncacheable], " uncacheable)");
  }
  return concat(line, ", ", time(Counter::TimeSaved), " saved");
}

/// Returns only if no summary can be made, and the command has not been started.
void execute_and_summarize(const std::vector<std::string>& command, os::Environment environment) {
  std::optional<SummaryFile> file;
  const auto outer_file = os::value_of(environment, summary_file_variable);
  int status = 0;
  try {
    file.emplace(os::value_of(environment, "TMPDIR").value_or("/tmp"));
    environment[summary_file_variable] = file->path();
    status = supervise([&] { return static_cast<int>(execute(command, environment)); });
  } catch (const std::system_error& error) {
    print_warning(concat("there will be no summary: ", error.what()));
    return;
  }
  try {
    const Counters total = file->total();
    print_note(summary_line(total));
    report_counters_to(outer_file.value_or(""));
    report_counters(total);
  } catch (const std::system_error& error) {
    print_warning(concat("there is no summary: ", error.what()));
  }
  file.reset();
  end_like(status);
}

ExitStatus run(const Invocation& invocation) {
  os::Environment environment = invocation.environment;
  for (const Assignment& assignment : cache_variables(invocation)) {
    environment[assignment.name] = assignment.value;
  }
  if (invocation.has("--summary")) {
    execute_and_summarize(invocation.operands, environment);
  }
  return execute(invocation.operands, environment);
}

} // namespace

Verb run_verb() {
  return {.name = "run",
          .summary = "Run a program with its device code cached",
          .options = {{"--summary", "", "At exit, print hits, builds and time saved"},
                      keep_other_caches_option},
          .operands = Operands::Command,
          .operand_names = "-- COMMAND [ARGUMENT...]",
          .examples = {"syclcache run -- ./simulation input.dat",
                       "syclcache run --summary -- ctest",
                       "mpirun -n 64 syclcache run --dir /scratch/cache -- ./solver"},
          .bad_configuration = BadConfiguration::Warn,
          .action = run};
}

} // namespace syclcache::cli
