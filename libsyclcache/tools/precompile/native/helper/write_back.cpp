#include "precompile/native/helper/write_back.hpp"

#include "cache/cache.hpp"
#include "os/log.hpp"
#include "os/signals.hpp"
#include "precompile/native/driver_process.hpp"
#include "precompile/workspace.hpp"
#include "source/headers.hpp"
#include "store/layout.hpp"
#include "store/write_back_queue.hpp"

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

namespace syclcache {
namespace {

using namespace std::chrono_literals;

constexpr int message_descriptor = STDERR_FILENO + 1;
constexpr int place_descriptor = message_descriptor + 1;
constexpr int lowest_priority = 19;

/// This ends a driver that hangs without computing, which the limit on processor time never does.
constexpr os::Duration longest_build = 30min;

/// Returns the processor time that the process has used, or nothing once it is gone.
std::optional<os::Duration> processor_time_of(pid_t process) {
  clockid_t clock = 0;
  timespec time{};
  if (::clock_getcpuclockid(process, &clock) != 0 || ::clock_gettime(clock, &time) != 0) {
    return std::nullopt;
  }
  return std::chrono::seconds(time.tv_sec) + os::Duration(time.tv_nsec);
}

/// Waits, for a minute at most, until the program rests or has ended. It goes on to compile the
/// kernels that it launches, and no priority keeps us from slowing the other thread of its core.
void wait_for_rest_of(pid_t program) {
  constexpr os::Duration step = 25ms;
  constexpr os::Duration rest = 500ms;
  const os::Stopwatch waited;
  os::Stopwatch resting;
  for (auto used = processor_time_of(program);
       used && resting.elapsed() < rest && waited.elapsed() < 1min;) {
    std::this_thread::sleep_for(step);
    const auto before = std::exchange(used, processor_time_of(program));
    if (used && *used - *before > step / 10) {
      resting = {};
    }
  }
}

/// The limit is on processor time, since a busy machine can starve this process for a long
/// while. The program's own build has run only the front end, which takes a hundredth at least.
void limit_children(os::Duration programs_build) {
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(1min + 100 * programs_build).count();
  for (const auto& [resource, most] :
       {std::pair(RLIMIT_CPU, seconds), std::pair(RLIMIT_CORE, 0L)}) {
    rlimit limit{};
    ::getrlimit(resource, &limit);
    limit.rlim_cur = std::min<rlim_t>(limit.rlim_cur, most);
    ::setrlimit(resource, &limit);
  }
  // A compiler that runs away must be the first to go when memory runs out.
  try {
    os::File::open_for_append("/proc/self/oom_score_adj").append("1000");
  } catch (const std::runtime_error& error) {
    log::debug(error.what());
  }
}

/// Shows the children the program's driver alone, which the program may have found in any way.
os::Environment environment_for(const HandOver& task, const Workspace& workspace) {
  os::Environment variables = os::current_environment();
  workspace.write("driver.icd", task.driver + '\n');
  variables["OCL_ICD_VENDORS"] = workspace.path();
  variables.erase("OCL_ICD_FILENAMES");
  if (const std::size_t slash = task.loader.rfind('/'); slash != std::string::npos) {
    std::string& folders = variables["LD_LIBRARY_PATH"];
    folders += concat(folders.empty() ? "" : ":", task.loader.substr(0, slash));
  }
  return variables;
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

CompilerOutput build_again(const std::string& helper, const HandOver& task) {
  const Workspace workspace;
  const BuildRequest request =
      with_recorded_headers(parse_recorded_request(task.entry.recorded_request), workspace);
  DriverProcess drivers(helper, environment_for(task, workspace));
  drivers.use_digests_of(task.root);
  const Api api = api_named(find_field(task.entry.key.encoded(), key_field::api).value()).value();
  for (const PresentDevice& device : drivers.find_devices({{api}}).devices) {
    if (make_key(request, device.profile.identity).digest() == task.entry.key.digest()) {
      return drivers.build(request, device, longest_build);
    }
  }
  return {"the process that was to get its binary does not find the same device and settings"};
}

/// Opens the store, unless it has been deleted since the program joined its queue.
std::optional<Tree> open_store(const std::string& root, const os::File& place) {
  const auto queue = os::status_of(concat(root, '/', tree_name, '/', queue_name));
  return queue && queue->inode == place.status().inode ? std::optional(Tree::open_or_create(root))
                                                       : std::nullopt;
}

void build_and_store(const std::string& helper, const HandOver& task, const os::File& place) {
  CompilerOutput output;
  try {
    output = build_again(helper, task);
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
  if (output.has_crashed) {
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

HandOver read_task() {
  const os::File message(message_descriptor, "the program's message");
  std::string encoded(message.status().size, '\0');
  message.read_exactly(encoded, 0);
  return decode_hand_over(encoded);
}

} // namespace

void build_for_program(const std::string& helper) {
  ::closefrom(place_descriptor + 1);
  const os::File answer(place_descriptor, "the pipe to the program");
  ::fcntl(place_descriptor, F_SETFD, FD_CLOEXEC);
  defer_signals_for_cleanup();
  const CompilerOutput output = build_again(helper, read_task());
  answer.append(encode_helpers_answer(
      {Buffer(output.binary), output.kernels, output.log, output.answers}, output.failure));
}

void write_back_for_program(const std::string& helper) {
  // The program's pipes must end when it does.
  ::closefrom(place_descriptor + 1);
  // Only now, since the program has waited for this process to start.
  ::setpriority(PRIO_PROCESS, 0, lowest_priority);
  const os::File place(place_descriptor, "the queue");
  ::fcntl(place_descriptor, F_SETFD, FD_CLOEXEC);
  const HandOver task = read_task();
  // TMPDIR is often a job's own folder, which is removed as soon as the program has ended.
  if (::access("/tmp", W_OK) == 0) {
    ::unsetenv("TMPDIR");
  }
  // This reads the settings, and so starts the log.
  process_cache();
  wait_for_rest_of(task.program);
  wait_for_turn(place);
  limit_children(task.entry.details.build_time);
  defer_signals_for_cleanup();
  if (open_store(task.root, place)) {
    build_and_store(helper, task, place);
  }
  leave_write_back_queue(place);
}

} // namespace syclcache
