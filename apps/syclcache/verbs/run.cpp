#include "cache/reporting.hpp"
#include "cli/verb.hpp"
#include "launch/hooks.hpp"
#include "launch/pending_entries.hpp"
#include "launch/remote_sync.hpp"
#include "launch/supervisor.hpp"
#include "output/console.hpp"
#include "output/json_writer.hpp"
#include "output/phrases.hpp"

#include <memory>
#include <system_error>

#include <unistd.h>

// `run` starts a program under the cache, and `env` prints the same environment for a shell.
namespace syclcache::cli {
namespace {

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
  if (counters[Counter::BuiltAhead] > 0 || counters[Counter::UsedAhead] > 0) {
    line += concat(", ", counters[Counter::BuiltAhead], " built ahead (",
                   counters[Counter::UsedAhead], " used)");
  }
  line += concat(", ", time(Counter::TimeSaved), " saved");
  if (counters[Counter::TimeMaybeSaved] > 0) {
    line +=
        concat(" (", time(Counter::TimeMaybeSaved), " more, unless another cache had the code)");
  }
  return line;
}

/// Creates the file in which the programs report their counters. Warns and returns null if it
/// cannot.
std::unique_ptr<SummaryFile> open_summary(const os::Environment& environment) {
  try {
    return std::make_unique<SummaryFile>(os::value_of(environment, "TMPDIR").value_or("/tmp"));
  } catch (const std::system_error& error) {
    print_warning(concat("there will be no summary: ", error.what()));
    return nullptr;
  }
}

void summarize(const SummaryFile& file, const os::Environment& outer_environment) {
  try {
    const Counters total = file.total();
    print_note(summary_line(total));
    report_counters_to(os::value_of(outer_environment, summary_file_variable).value_or(""));
    report_counters(total);
  } catch (const std::system_error& error) {
    print_warning(concat("there is no summary: ", error.what()));
  }
}

/// The first process of a container adopts every orphan, so it could not start a pool unnoticed.
/// And its end kills all others, before they have stored anything.
bool must_wait(const Invocation& invocation) {
  const Settings& settings = invocation.settings();
  return invocation.has("--wait") ||
         (::getpid() == 1 && settings.ahead && settings.mode == Mode::On);
}

/// Runs the command as a child, does the work that follows it, and ends as the command did. It
/// returns, without having started the command, only if there is no such work or none can be done.
void execute_and_wait(const Invocation& invocation, os::Environment environment, RemoteSync& sync) {
  auto summary = invocation.has("--summary") ? open_summary(environment) : nullptr;
  if (summary) {
    environment[summary_file_variable] = summary->path();
  } else if (!sync.will_push() && !must_wait(invocation)) {
    return;
  }
  int status = 0;
  try {
    status = supervise([&] { return static_cast<int>(execute(invocation.operands, environment)); });
  } catch (const std::system_error& error) {
    const char* loss = sync.will_push() ? "nothing will be pushed" : "nothing will be waited for";
    print_warning(concat(summary ? "there will be no summary" : loss, ": ", error.what()));
    return;
  }
  if (summary) {
    summarize(*summary, invocation.environment);
    summary.reset();
  }
  if (sync.will_push() || must_wait(invocation)) {
    wait_for_pending_entries(invocation.settings(), PendingEntries::Wait);
  }
  sync.after_job();
  end_like(status);
}

ExitStatus run(const Invocation& invocation) {
  RemoteSync sync(invocation);
  os::Environment environment = invocation.environment;
  for (const Assignment& assignment : cache_variables(invocation)) {
    environment[assignment.name] = assignment.value;
  }
  sync.before_job();
  if (invocation.has("--summary") || must_wait(invocation) || sync.will_push()) {
    execute_and_wait(invocation, environment, sync);
  }
  return execute(invocation.operands, environment);
}

/// A list is extended when the line is evaluated, since it may be saved and used in other shells.
std::string shell_line(const Assignment& assignment) {
  const std::string& name = assignment.name;
  if (assignment.item.empty()) {
    return concat("export ", name, '=', shell_quoted(assignment.value), ";\n");
  }
  const std::string item = shell_quoted(assignment.item);
  const std::string extended = assignment.end == ListEnd::Front
                                   ? concat(item, "\"${", name, ":+:$", name, "}\"")
                                   : concat("\"${", name, ":+$", name, ":}\"", item);
  return concat("case \":${", name, "-}:\" in *:", item, ":*) ;; *) ", name, '=', extended,
                " ;; esac; export ", name, ";\n");
}

ExitStatus env(const Invocation& invocation) {
  const std::vector<Assignment> assignments = cache_variables(invocation);
  if (invocation.wants_json()) {
    JsonWriter json;
    json.key("variables").begin_object();
    for (const Assignment& assignment : assignments) {
      json.member(assignment.name, assignment.value);
    }
    json.finish();
  } else {
    for (const Assignment& assignment : assignments) {
      print(shell_line(assignment));
    }
  }
  return ExitStatus::Done;
}

} // namespace

Verb run_verb() {
  return {.name = "run",
          .summary = "Run a program with its device code cached",
          .options = {{"--summary", "", "At exit, print hits, builds and time saved"},
                      {"--wait", "", "At exit, wait for entries that are stored in the background"},
                      keep_other_caches_option,
                      remote_option,
                      remote_wait_option,
                      no_push_option,
                      run_no_inputs_option},
          .operands = Operands::Command,
          .operand_names = "-- COMMAND [ARGUMENT...]",
          .examples = {"syclcache run -- ./simulation input.dat",
                       "syclcache run --summary -- ctest",
                       "syclcache run --remote s3://site-cache/kernels -- ctest",
                       "mpirun -n 64 syclcache run --dir /scratch/cache -- ./solver"},
          .bad_configuration = BadConfiguration::Warn,
          .action = run};
}

Verb env_verb() {
  return {.name = "env",
          .summary = "Print the settings of 'run' as shell lines",
          .options = {keep_other_caches_option, json_option},
          .examples = {"eval \"$(syclcache env)\"", "syclcache env > /etc/profile.d/syclcache.sh"},
          .bad_configuration = BadConfiguration::Warn,
          .action = env};
}

} // namespace syclcache::cli
