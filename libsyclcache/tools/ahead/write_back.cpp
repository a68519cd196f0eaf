#include "ahead/write_back.hpp"

#include "cache/cache.hpp"
#include "os/log.hpp"
#include "os/machine.hpp"
#include "os/signals.hpp"
#include "source/headers.hpp"
#include "store/layout.hpp"
#include "store/write_back_queue.hpp"
#include "worker/driver_process.hpp"
#include "worker/workspace.hpp"

#include <algorithm>
#include <thread>
#include <utility>

namespace syclcache {
namespace {

using namespace std::chrono_literals;

/// This ends a driver that hangs without computing, which the limit on processor time never does.
constexpr os::Duration longest_build = 30min;

/// Waits, for a minute at most, until the program rests or has ended. It goes on to compile the
/// kernels that it launches, and no priority keeps us from slowing the other thread of its core.
void wait_for_rest_of(pid_t program) {
  constexpr os::Duration step = 25ms;
  constexpr os::Duration rest = 500ms;
  const os::Stopwatch waited;
  os::Stopwatch resting;
  for (auto used = os::processor_time_of(program);
       used && resting.elapsed() < rest && waited.elapsed() < 1min;) {
    std::this_thread::sleep_for(step);
    const auto before = std::exchange(used, os::processor_time_of(program));
    if (used && *used - *before > step / 10) {
      resting = {};
    }
  }
}

/// Points the request at a copy of its headers, since a program may write them for one build. Where
/// their place can get into the code, the files themselves have to be there still.
BuildRequest with_recorded_headers(const BuildRequest& request, const Workspace& workspace) try {
  BuildRequest staged = request;
  if (request.image && request.image->format() == ImageFormat::Source &&
      !parse_include_options(request.options).debug_info) {
    stage_headers(staged, workspace, "headers");
  }
  return staged;
} catch (const Untrackable&) {
  return request;
}

CompilerOutput build_again(const HandOver& task, const DriverProcess& drivers,
                           const JobControl& control) {
  const Workspace workspace;
  BuildRequest request = parse_recorded_request(task.entry.recorded_request);
  if (os::status_of(drivers.working_folder())) {
    request.working_folder = drivers.working_folder();
  }
  return drivers.build(with_recorded_headers(request, workspace), task.device, control);
}

/// Opens the store, unless it has been deleted since the program joined its queue.
std::optional<Tree> open_store(const std::string& root, const os::File& place) {
  const auto queue = os::status_of(concat(root, '/', tree_name, '/', queue_name));
  return queue && queue->inode == place.status().inode ? std::optional(Tree::open_or_create(root))
                                                       : std::nullopt;
}

void build_and_store(const HandOver& task, const os::File& place, const DriverProcess& drivers) {
  CompilerOutput output;
  try {
    // The limit is on processor time, since a busy machine can starve a worker for a long while.
    // The program's own build has run only the front end, which takes a hundredth at least.
    output =
        build_again(task, drivers, {longest_build, 1min + (100 * task.entry.details.build_time)});
  } catch (const std::runtime_error& error) {
    output.failure = error.what();
  }
  const auto tree = open_store(task.root, place);
  if (!tree) {
    return;
  }
  Miss miss{.time = task.time,
            .program = task.entry.details.program,
            .key = task.entry.key.digest(),
            .kernels = output.kernels,
            .reason = output.failure};
  Tally tally;
  try {
    if (output.failure.empty()) {
      // The log is the program's own, which names its files and not our copies.
      miss.reason = store_product(
          *tree, task.entry,
          {Buffer(output.binary), output.kernels, task.entry.details.log, output.answers}, tally);
    }
  } catch (const std::runtime_error& error) {
    tally.add(Counter::Errors);
    miss.reason = error.what();
  }
  miss.outcome = miss.reason.empty() ? MissOutcome::Stored : MissOutcome::NotStored;
  if (output.has_crashed && output.was_begun) {
    miss.outcome = MissOutcome::GivenUp;
    miss.reason = concat("when another process asked for the binary, ", output.failure,
                         ". SYCLCACHE_MODE=rebuild tries again.");
  }
  if (!miss.reason.empty()) {
    log::warning("not stored ", miss.key->hex(), ": ", miss.reason);
  }
  miss.finished = os::now();
  record_miss(*tree, miss);
  add_to_counters(*tree, tally.take());
}

} // namespace

void build_for_program(const std::string& helper, std::string_view message,
                       const os::File& answer) {
  defer_signals_for_cleanup();
  const HandOver task = decode_hand_over(message);
  DriverProcess drivers(helper, os::current_environment());
  drivers.use_digests_of(task.root);
  const CompilerOutput output = build_again(task, drivers, {longest_build});
  drivers.stop_workers();
  answer.append(encode_helpers_answer(
      {Buffer(output.binary), output.kernels, output.log, output.answers}, output.failure));
}

void write_back_for_program(const HandOver& task, const os::File& place,
                            const DriverProcess& drivers) {
  wait_for_rest_of(task.program);
  wait_for_turn(place);
  if (open_store(task.root, place)) {
    build_and_store(task, place, drivers);
  }
  leave_write_back_queue(place);
}

} // namespace syclcache
