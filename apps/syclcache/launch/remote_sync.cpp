#include "launch/remote_sync.hpp"

#include "admin/disclosure.hpp"
#include "admin/listing.hpp"
#include "launch/supervisor.hpp"
#include "launch/transfer_program.hpp"
#include "output/console.hpp"
#include "output/phrases.hpp"
#include "store/layout.hpp"
#include "store/trust.hpp"

#include <algorithm>

namespace syclcache::cli {
namespace {

constexpr os::Duration default_remote_wait = std::chrono::seconds(60);

/// Far below what the kernel allows on a command line.
constexpr std::size_t max_keys_in_one_push = 20'000;

/// A job's log is no place for a line on each of a thousand damaged entries.
constexpr std::size_t max_relayed_warnings = 3;

std::string in_milliseconds(os::Duration duration) {
  const auto count = std::chrono::duration_cast<std::chrono::milliseconds>(duration).count();
  return concat(std::max<std::int64_t>(count, 1), "ms");
}

/// Returns how many complaints there were.
std::size_t relay_as_warnings(const std::string& errors) {
  std::size_t count = 0;
  for (const std::string& line : split(errors, "\n")) {
    for (const std::string_view start : {"syclcache: error: ", "syclcache: warning: "}) {
      if (line.starts_with(start) && ++count <= max_relayed_warnings) {
        print_warning(line.substr(start.size()));
      }
    }
  }
  if (count > max_relayed_warnings) {
    print_warning(concat("and ", count - max_relayed_warnings, " more."));
  }
  return count;
}

} // namespace

RemoteSync::RemoteSync(const Invocation& invocation)
    : invocation_(invocation), time_left_(invocation.parsed(remote_wait_option.name, parse_duration)
                                              .value_or(default_remote_wait)) {
  if (!invocation.has(remote_option.name)) {
    for (const Option& option : {remote_wait_option, no_push_option, run_no_inputs_option}) {
      if (invocation.has(option.name)) {
        throw InvalidValue(concat(option.name, " has a meaning only with --remote."));
      }
    }
    return;
  }
  const Mode mode = invocation.settings().mode;
  pulls_ = mode == Mode::On || mode == Mode::RequireHit;
  pushes_ = stores_builds(mode) && !invocation.has(no_push_option.name);
  if (mode == Mode::ReadOnly && !invocation.configuration.has_fallback_mode) {
    print_warning("--remote does nothing while the mode is 'read-only'. To pull and not push, use "
                  "--no-push.");
  }
}

void RemoteSync::before_job() {
  if (pulls_) {
    // However slow the server is, what the job builds gets its turn.
    const os::Duration share = pushes_ ? time_left_ / 2 : time_left_;
    if (const int signal = transfer("pull", {"--target", "native"}, {}, share)) {
      end_by_signal(signal);
    }
  }
  if (!pushes_) {
    return;
  }
  try {
    // The job will not use a root of somebody else's, so what appears there is not its work.
    check_root(invocation_.settings().dir, StoreAccess::Writable);
    before_ = scan_store();
  } catch (const std::runtime_error& error) {
    print_warning(concat("nothing will be pushed: ", error.what()));
    pushes_ = false;
  }
}

void RemoteSync::after_job() {
  if (!pushes_) {
    return;
  }
  const bool drops_inputs = invocation_.has(run_no_inputs_option.name);
  std::vector<std::string> keys;
  std::uint64_t withheld = 0;
  try {
    // Comparing the files' times with each other needs no clock that agrees with the file server's.
    for (const auto& [key, last_used] : scan_store()) {
      if (const auto old = before_.find(key); old != before_.end() && old->second == last_used) {
        continue;
      }
      if (drops_inputs && admin::may_hold_ir(invocation_.settings().dir, key)) {
        ++withheld;
      } else {
        keys.push_back(key.hex());
      }
    }
  } catch (const std::runtime_error& error) {
    print_warning(concat("nothing was pushed: ", error.what()));
  }
  // The push would say so too, but its words are passed on only once it has ended.
  if (withheld != 0) {
    print_warning(withheld_entries(withheld));
  }
  std::vector<std::string> options;
  if (drops_inputs) {
    options.emplace_back(run_no_inputs_option.name);
  }
  for (auto next = keys.begin(); next != keys.end();) {
    const auto end = next + std::min<std::ptrdiff_t>(keys.end() - next, max_keys_in_one_push);
    if (transfer("push", options, {next, end}, time_left_) != 0) {
      return;
    }
    next = end;
  }
}

RemoteSync::UseTimes RemoteSync::scan_store() const {
  const admin::Selection selection = admin::select_entries(
      invocation_.settings().dir, {.with_profiles = !invocation_.has(run_no_inputs_option.name)});
  // What one scan has missed would pass for the job's work in the next.
  if (!selection.errors.empty()) {
    throw std::runtime_error(selection.errors.front());
  }
  UseTimes times;
  for (const StoredEntry& entry : selection.entries) {
    if (!is_dated_as_guess(entry.last_used)) {
      times.emplace(entry.key, entry.last_used);
    }
  }
  return times;
}

int RemoteSync::transfer(const std::string& verb, const std::vector<std::string>& options,
                         const std::vector<std::string>& keys, os::Duration limit) {
  const os::Stopwatch watch;
  int interruption = 0;
  try {
    // It stops by itself a little before it would be made to, and can then say why.
    std::vector<std::string> arguments = {transfer_program(), verb, "--time-limit",
                                          in_milliseconds(limit - limit / 10)};
    // It finds any other root as we have, since it has our variables and our working folder.
    if (const auto dir = invocation_.value("--dir")) {
      arguments.push_back("--dir=" + *dir);
    }
    arguments.insert(arguments.end(), options.begin(), options.end());
    arguments.insert(arguments.end(), {"--", *invocation_.value(remote_option.name)});
    arguments.insert(arguments.end(), keys.begin(), keys.end());
    const TimedRun run = run_with_time_limit(std::move(arguments), invocation_.environment, limit);
    const os::ProcessResult& result = run.process;
    interruption = run.interruption;

    const std::size_t complaints = relay_as_warnings(result.errors);
    if (result.timed_out) {
      print_warning(concat("the ", verb, " was stopped after ", format_duration(limit),
                           ". To give it longer, use ", remote_wait_option.name, '.'));
    } else if (!result.succeeded() && complaints == 0 && interruption == 0) {
      print_warning(concat("the ", verb, " failed. 'syclcache ", verb, "' will say why."));
    }
    if (invocation_.has("--summary") && result.status && !result.output.empty()) {
      print_note(trim(result.output));
    }
  } catch (const std::runtime_error& error) {
    print_warning(concat("there will be no ", verb, ": ", error.what()));
  }
  time_left_ -= std::min(time_left_, watch.elapsed());
  return interruption;
}

} // namespace syclcache::cli
