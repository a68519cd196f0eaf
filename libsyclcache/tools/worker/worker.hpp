#pragma once

#include "key/fields.hpp"
#include "os/process.hpp"
#include "worker/channel.hpp"
#include "worker/workspace.hpp"

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

// A worker is a process of ours that keeps one driver, or ocloc's library, loaded, and does one job
// after another. It is a process and not a thread, because compilers crash and hang. It never
// touches the cache: its owner takes each request through the one path, and holds the lease.
namespace syclcache {

/// What the owner of a job wants it to do now.
enum class JobOrder { Run, Pause, Cancel };

/// Limits and steers one job. A job that passes a limit or is cancelled costs its worker.
struct JobControl {
  std::optional<os::Duration> timeout;
  std::optional<os::Duration> max_processor_time;
  /// If set, it is called with the worker's process id once that is ready for the job.
  std::function<void(pid_t worker)> on_start;
  /// If set, it is called every few milliseconds, also while a worker starts, with the processor
  /// time that was used since the last call.
  std::function<JobOrder(os::Duration used)> on_poll;
};

/// How a job has ended.
struct JobReply {
  /// This is the answer, or nothing if the worker has ended without one.
  std::optional<Fields> answer;
  /// This has what the worker printed, and its processor time. Without an answer it also tells how
  /// the worker ended. A cancelled job counts as timed out.
  os::ProcessResult process;
  /// This is false if no worker got as far as the job. The reply is then to its preparation.
  bool was_begun = true;

  std::string_view field(std::string_view name) const {
    return answer ? value_of(*answer, name) : std::string_view();
  }
  bool succeeded() const { return answer && field("failure").empty(); }
};

/// Returns a job or an answer with these fields.
std::string encode_fields(const Fields& fields);

/// Returns the request's options, without the macros and the folders: see Workers::run().
std::string flavour_of(const BuildRequest& request);

/// Owns one worker, which is killed with this object and with this process.
class Worker {
public:
  /// Returns the worker's command, without its arguments after the program. The workspace lasts as
  /// long as the worker, and is its TMPDIR.
  using Launcher = std::function<os::Command(const Workspace&)>;

  /// Starts a worker. Throws std::system_error or Interrupted.
  explicit Worker(const Launcher& launcher);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  pid_t id() const { return child_->id(); }
  const Workspace& workspace() const { return workspace_; }
  bool has_ended() const { return id() == 0 || channel_->wait({}); }

  /// Has the worker do a job, and waits for it. It does not call `on_start`. Throws Interrupted.
  JobReply ask(std::string_view job, const JobControl& control);

private:
  Workspace workspace_;
  std::optional<Channel> channel_;
  std::optional<os::ChildProcess> child_;
};

/// Runs jobs on workers of one kind. It starts as many as there are jobs at once, and keeps them
/// for the next jobs. It may be shared between threads.
class Workers {
public:
  /// Each new worker first gets the job `preparation`, unless that is empty.
  Workers(Worker::Launcher launcher, std::string preparation)
      : launcher_(std::move(launcher)), preparation_(std::move(preparation)) {}

  /// Adds a worker that has been started for another purpose, and is not prepared yet.
  void adopt(std::shared_ptr<Worker> worker);

  /// Some options set a compiler's global variables, and would stay in force for later jobs. So a
  /// worker only ever gets jobs of one `flavour`, besides those that compile nothing and have none.
  /// Throws std::system_error if no worker can be started, and Interrupted.
  JobReply run(std::string_view job, const std::string& flavour, const JobControl& control);

  /// Ends the workers that have no job.
  void stop();

private:
  struct IdleWorker {
    std::shared_ptr<Worker> worker;
    std::size_t jobs_done = 0;
    std::string flavour;
  };

  IdleWorker take_idle(const std::string& flavour);
  /// Returns null after a failure, which is then in `reply`.
  std::shared_ptr<Worker> start(const JobControl& control, JobReply& reply);

  Worker::Launcher launcher_;
  std::string preparation_;
  std::mutex mutex_;
  std::vector<IdleWorker> idle_;
  std::shared_ptr<Worker> adopted_;
};

} // namespace syclcache
