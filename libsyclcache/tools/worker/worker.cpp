#include "worker/worker.hpp"

#include "os/machine.hpp"
#include "os/text.hpp"
#include "worker/protocol.hpp"

#include <algorithm>
#include <csignal>
#include <utility>

namespace syclcache {
namespace {

using namespace std::chrono_literals;

constexpr os::Duration poll_interval = 5ms;

/// Drivers start in a second or so, but may first have to be read over a network.
constexpr os::Duration time_to_start = 2min;

/// A worker that has closed its channel is dying, and may be writing a core file.
constexpr os::Duration time_to_die = 1min;

/// Compilers leak, so a worker is replaced after this many jobs.
constexpr std::size_t jobs_per_worker = 256;

/// Each takes a hundred megabytes or two.
constexpr std::size_t max_idle_of_other_flavours = 3;

} // namespace

std::string encode_fields(const Fields& fields) {
  std::string encoded;
  for (const auto& [name, value] : fields) {
    append_field(encoded, name, value);
  }
  return encoded;
}

std::string flavour_of(const BuildRequest& request) {
  std::string flavour = "options";
  bool is_argument = false;
  for (const std::string& token :
       option_tokens(concat(request.base_options, ' ', request.options))) {
    // Text with an odd quote stays together, and may hide other options.
    const bool is_one_word = token.find_first_of(white_space) == std::string::npos;
    const bool is_plain = (token.starts_with("-D") || token.starts_with("-I")) && is_one_word;
    if (!(std::exchange(is_argument, is_plain && token.size() == 2) && is_one_word) && !is_plain) {
      flavour += concat(' ', token);
    }
  }
  for (const BuildRequest& input : request.inputs) {
    flavour += concat(' ', flavour_of(input));
  }
  return flavour;
}

Worker::Worker(const Launcher& launcher) {
  auto [ours, workers] = Channel::create();
  channel_ = std::move(ours);
  os::Command command = launcher(workspace_);
  command.arguments.emplace_back(worker_task::helper_argument);
  command.input = workers.descriptor();
  child_.emplace(workspace_.adapt(std::move(command)));
}

JobReply Worker::ask(std::string_view job, const JobControl& control) {
  const os::Stopwatch watch;
  const os::Duration before = os::processor_time_of(id()).value_or(0s);
  os::Duration used{};
  const auto poll = [&] {
    const os::Duration earlier =
        std::exchange(used, std::max(used, os::processor_time_of(id()).value_or(0s) - before));
    return control.on_poll ? control.on_poll(used - earlier) : JobOrder::Run;
  };
  channel_->send(job);
  JobOrder order = JobOrder::Run;
  while (!channel_->wait(poll_interval)) {
    throw_if_interrupted();
    const JobOrder previous = std::exchange(order, poll());
    const bool is_late = control.timeout && watch.elapsed() > *control.timeout;
    if (order == JobOrder::Cancel || is_late || used > control.max_processor_time.value_or(used)) {
      JobReply reply{.process = child_->wait(0s)};
      reply.process.timed_out = order == JobOrder::Cancel || is_late;
      reply.process.signal = reply.process.timed_out ? SIGKILL : SIGXCPU;
      return reply;
    }
    if (order != previous) {
      ::kill(id(), order == JobOrder::Pause ? SIGSTOP : SIGCONT);
    }
  }
  if (order == JobOrder::Pause) {
    ::kill(id(), SIGCONT);
  }
  poll();
  const std::optional<Message> message = channel_->receive();
  if (!message) {
    child_->watch(time_to_die, throw_if_interrupted);
  }
  // A batch system signals the worker too, and its death is then no failure of the compiler.
  throw_if_interrupted();
  if (!message) {
    return {.process = child_->wait(0s)};
  }
  JobReply reply{decode_fields(message->bytes), child_->take_output()};
  reply.process.processor_time = used;
  return reply;
}

void Workers::adopt(std::shared_ptr<Worker> worker) {
  const std::lock_guard lock(mutex_);
  adopted_ = std::move(worker);
}

std::shared_ptr<Worker> Workers::start(const JobControl& control, JobReply& reply) {
  std::unique_lock lock(mutex_);
  std::shared_ptr<Worker> worker = std::exchange(adopted_, nullptr);
  lock.unlock();
  if (!worker) {
    worker = std::make_shared<Worker>(launcher_);
  }
  if (preparation_.empty()) {
    return worker;
  }
  reply = worker->ask(preparation_, {.timeout = time_to_start, .on_poll = control.on_poll});
  return reply.succeeded() ? worker : nullptr;
}

Workers::IdleWorker Workers::take_idle(const std::string& flavour) {
  const std::lock_guard lock(mutex_);
  std::erase_if(idle_, [](const IdleWorker& idle) { return idle.worker->has_ended(); });
  const auto found = std::ranges::find_if(idle_, [&flavour](const IdleWorker& idle) {
    return idle.flavour == flavour || idle.flavour.empty() || flavour.empty();
  });
  IdleWorker taken;
  if (found != idle_.end()) {
    taken = std::move(*found);
    idle_.erase(found);
  } else if (idle_.size() > max_idle_of_other_flavours) {
    idle_.erase(idle_.begin());
  }
  taken.flavour = flavour.empty() ? taken.flavour : flavour;
  return taken;
}

JobReply Workers::run(std::string_view job, const std::string& flavour, const JobControl& control) {
  IdleWorker taken = take_idle(flavour);
  JobReply reply;
  if (!taken.worker) {
    taken.worker = start(control, reply);
  }
  if (!taken.worker) {
    reply.was_begun = false;
    return reply;
  }
  if (control.on_start) {
    control.on_start(taken.worker->id());
  }
  const bool is_cancelled = control.on_poll && control.on_poll({}) == JobOrder::Cancel;
  reply = is_cancelled ? JobReply{.process = {.timed_out = true}} : taken.worker->ask(job, control);
  // A compiler that has failed may have left anything behind in its process.
  if (is_cancelled || (reply.succeeded() && ++taken.jobs_done < jobs_per_worker)) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(taken));
  }
  return reply;
}

void Workers::stop() {
  const std::lock_guard lock(mutex_);
  idle_.clear();
  adopted_.reset();
}

} // namespace syclcache
