#include "ahead/pool.hpp"

#include "ahead/background.hpp"
#include "ahead/meeting.hpp"
#include "ahead/scheduler.hpp"
#include "ahead/surroundings.hpp"
#include "ahead/write_back.hpp"
#include "cache/helper.hpp"
#include "intel/code_settings.hpp"
#include "os/log.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <thread>

#include <boost/filesystem/operations.hpp>

namespace syclcache {
namespace {

using namespace std::chrono_literals;

/// The pool looks at the journals this often while programs are asking, and otherwise less often.
constexpr os::Duration busy_interval = 4ms;
constexpr os::Duration calm_interval = 50ms;
constexpr os::Duration time_to_calm = 1s;

/// A program that has asked for nothing in this long is left. Its next miss brings it back.
constexpr os::Duration longest_quiet = 20s;

/// At its end, the pool waits this long for jobs to give up their leases.
constexpr os::Duration time_to_finish = 1s;

constexpr int tries_to_meet = 20;
constexpr std::string_view variable_prefix = "variable.";

/// Returns the variables that decide which code a driver makes. Ranks differ only in others.
os::Environment driver_variables(const RunFacts& facts) {
  os::Environment variables = facts.environment;
  std::erase_if(variables, [](const auto& variable) {
    return variable.first != "LD_LIBRARY_PATH" &&
           !is_code_variable(variable.first, process_cache().settings().key_variables);
  });
  return variables;
}

class Pool {
public:
  explicit Pool(std::string helper) : helper_(std::move(helper)) {}

  void run(std::optional<PoolListener> listener, Message first) {
    take(std::move(first));
    try {
      while (!followers_.empty() || scheduler_.is_busy() || is_storing()) {
        throw_if_interrupted();
        update();
        wait(listener);
      }
    } catch (const Interrupted&) {
      followers_.clear();
    }
    // Helpers that come from now on start another pool.
    listener.reset();
    storing_.clear();
    for (const os::Stopwatch waited;
         background_thread_count() > 0 && waited.elapsed() < time_to_finish;) {
      std::this_thread::sleep_for(1ms);
    }
  }

private:
  /// Only the threads that store share a DriverProcess with the pool.
  bool is_storing() {
    std::erase_if(storing_, [](const auto& drivers) { return drivers.second.use_count() == 1; });
    return !storing_.empty();
  }

  void update() {
    is_storing();
    for (Follower& follower : followers_) {
      follower.update();
    }
    followers_.remove_if([this](const Follower& follower) {
      return follower.has_ended() ||
             (follower.quiet_time() > longest_quiet && !scheduler_.is_busy());
    });
    scheduler_.update(followers_);
    // A job whose thread is starved must not keep the pool.
    since_followed_ = followers_.empty() ? since_followed_ : os::Stopwatch();
    if (since_followed_.elapsed() > time_to_finish / 2) {
      scheduler_ = Scheduler(max_workers_);
    }
  }

  void wait(const std::optional<PoolListener>& listener) {
    const bool is_calm = !scheduler_.is_busy() && !followers_.empty() &&
                         std::ranges::all_of(followers_, [](const Follower& follower) {
                           return follower.quiet_time() > time_to_calm;
                         });
    const os::Duration interval =
        is_calm || (followers_.empty() && !storing_.empty()) ? calm_interval : busy_interval;
    if (!listener) {
      std::this_thread::sleep_for(interval);
    } else if (auto message = listener->accept(interval)) {
      take(std::move(*message));
    }
  }

  void take(Message message) try {
    const Fields fields = decode_fields(message.bytes);
    RunFacts facts{.working_folder = std::string(value_of(fields, "folder"))};
    for (const auto& [name, value] : fields) {
      if (name.starts_with(variable_prefix)) {
        facts.environment[name.substr(variable_prefix.size())] = value;
      }
    }
    os::File& file = message.files.at(0);
    if (value_of(fields, "task") == helper_task::follow) {
      follow(std::move(facts), decode_fields(value_of(fields, "message")), std::move(file),
             std::move(message.files.at(1)));
    } else {
      store(facts, CoreSet(std::string(value_of(fields, "cores"))),
            decode_hand_over(value_of(fields, "message")), std::move(file));
    }
  } catch (const std::exception& error) {
    log::warning("the pool cannot take a program's task: ", error.what());
  }

  void follow(RunFacts facts, const Fields& greeting, os::File journal, os::File place) {
    facts.program = value_of(greeting, greeting_field::program);
    facts.executable = value_of(greeting, greeting_field::executable);
    facts.summary_file = value_of(greeting, greeting_field::summary_file);
    const auto same = std::ranges::find_if(followers_, [&facts](const Follower& follower) {
      const RunFacts& other = follower.facts();
      return other.program == facts.program && other.executable == facts.executable &&
             other.working_folder == facts.working_folder &&
             driver_variables(other) == driver_variables(facts);
    });
    Follower& follower =
        same != followers_.end() ? *same : followers_.emplace_back(cache_, helper_, facts);
    const auto id = parse_unsigned(value_of(greeting, greeting_field::process));
    follower.add_process(static_cast<pid_t>(id.value_or(0)), std::move(journal), std::move(place));
  }

  void store(const RunFacts& facts, const CoreSet& cores, HandOver task, os::File place) {
    std::shared_ptr<DriverProcess>& drivers =
        storing_[concat(facts.working_folder, '\0', kind_of(task.device.profile.identity).hex())];
    if (!drivers) {
      drivers = std::make_shared<DriverProcess>(helper_, facts.environment, facts.working_folder);
      drivers->use_digests_of(task.root);
    }
    run_in_background(Priority::Low, [drivers, cores, task = std::move(task),
                                      held = std::make_shared<os::File>(std::move(place))] {
      keep_to_cores(cores);
      write_back_for_program(task, *held, *drivers);
    });
  }

  std::string helper_;
  Cache& cache_ = process_cache();
  std::uint64_t max_workers_ = cache_.settings().ahead.value_or(0);
  std::list<Follower> followers_;
  os::Stopwatch since_followed_;
  Scheduler scheduler_{max_workers_};
  /// Programs with the same working folder and kind of device share the workers that store.
  std::map<std::string, std::shared_ptr<DriverProcess>> storing_;
};

/// Adds the helper's variables and working folder to the task, since they are the program's.
std::string encode_task(std::string_view task, std::string_view message) {
  boost::system::error_code error;
  const boost::filesystem::path folder = boost::filesystem::current_path(error);
  Fields fields{{"task", std::string(task)},
                {"cores", cores_of(0).to_string()},
                {"message", std::string(message)},
                {"folder", error || folder == "/" ? "/" : folder.string() + '/'}};
  for (const auto& [name, value] : os::current_environment()) {
    fields.push_back({concat(variable_prefix, name), value});
  }
  return encode_fields(fields);
}

} // namespace

void hand_to_pool(const std::string& helper, std::string_view task, std::string_view message,
                  std::vector<os::File> files) {
  Message first{encode_task(task, message), std::move(files)};
  const std::string name = pool_name(helper, process_cache().settings());
  // If that fails each time, as when another user has the name, this pool serves one program.
  std::optional<PoolListener> listener;
  for (int tries = 0; tries < tries_to_meet && !(listener = PoolListener::create(name)); ++tries) {
    if (send_to_pool(name, first)) {
      return;
    }
    std::this_thread::sleep_for(1ms);
  }
  detach_from_program();
  defer_signals_for_cleanup();
  const CleanupGuard guard;
  const PoolFolder folder;
  Pool(helper).run(std::move(listener), std::move(first));
}

} // namespace syclcache
