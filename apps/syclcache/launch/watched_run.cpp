#include "launch/watched_run.hpp"

#include "cache/summary_file.hpp"
#include "launch/hooks.hpp"
#include "launch/pending_entries.hpp"
#include "launch/supervisor.hpp"
#include "os/detached_process.hpp"

#include <system_error>

#include <sys/wait.h>
#include <unistd.h>

namespace syclcache::cli {
namespace {

SummaryFile create_diagnosis_file(const os::Environment& environment) try {
  return SummaryFile(os::value_of(environment, "TMPDIR").value_or("/tmp"));
} catch (const std::system_error& error) {
  throw InvalidValue(concat(error.what(), ". Set TMPDIR to a folder that you may write to."));
}

} // namespace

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

} // namespace syclcache::cli
