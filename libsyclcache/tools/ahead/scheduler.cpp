#include "ahead/scheduler.hpp"

#include "ahead/background.hpp"

#include <algorithm>

namespace syclcache {
namespace {

using namespace std::chrono_literals;

/// The load is measured over this time. The first few measurements are brief, so that work starts
/// soon.
constexpr os::Duration measurement = 100ms;
constexpr os::Duration brief_measurement = 30ms;
constexpr std::size_t brief_measurements = 5;

/// Workers that have had no job for this long are ended.
constexpr os::Duration longest_wait_for_job = 1s;

} // namespace

/// The scheduler gives the orders, and the job's thread sets `has_ended`.
struct Scheduler::Slot {
  std::atomic<JobOrder> order = JobOrder::Run;
  std::atomic<bool> has_ended = false;
};

std::size_t Scheduler::job_count(const Follower* follower) const {
  std::size_t count = 0;
  for (const auto& [builder, team] : teams_) {
    const auto is_teams = [&team](const auto& next) { return next.second == team.builder; };
    if (follower == nullptr || std::ranges::any_of(follower->builders(), is_teams)) {
      count += team.slots.size();
    }
  }
  return count;
}

void Scheduler::measure(std::list<Follower>& followers) {
  const auto now = std::chrono::steady_clock::now();
  const bool is_brief = room_ == 0 && measurements_ < brief_measurements;
  if (sample_ && now - sample_->time < (is_brief ? brief_measurement : measurement)) {
    return;
  }
  const std::optional<LoadSample> before = std::exchange(sample_, LoadSample::take());
  KnownLoad all{os::Duration(usage_->nanoseconds.exchange(0))};
  CoreSet all_cores;
  rooms_.clear();
  for (Follower& follower : followers) {
    const auto jobs = static_cast<int>(job_count());
    const KnownLoad its{jobs == 0 ? all.workers
                                  : all.workers * static_cast<int>(job_count(&follower)) / jobs,
                        follower.take_processor_time()};
    const CoreSet cores = follower.cores();
    all_cores |= cores;
    all.programs += its.programs;
    rooms_[&follower] = before ? room_for_workers(*before, *sample_, cores, its) : 0;
  }
  ++measurements_;
  keep_to_cores(all_cores);
  room_ = before ? std::min<std::uint64_t>(room_for_workers(*before, *sample_, all_cores, all),
                                           max_workers_)
                 : 0;
  // Jobs get half of what is free, so that the program can still grow.
  const std::uint64_t available = available_memory().value_or(UINT64_MAX / 2);
  usage_->memory_for_jobs = available / 2;
  is_short_of_memory_ = available < usage_->reserved_memory / 2;
}

void Scheduler::start_job(Team& team, const CoreSet& cores) {
  const auto slot = std::make_shared<Slot>();
  run_in_background(Priority::Idle, [slot, cores, usage = usage_, builder = team.builder] {
    keep_to_cores(cores);
    std::uint64_t reserved = 0;
    os::Duration own_time{};
    const auto reserve_memory = [&](std::uint64_t bytes) {
      reserved = bytes;
      return (usage->reserved_memory += bytes) <= usage->memory_for_jobs;
    };
    const auto on_poll = [&](os::Duration used, bool is_awaited) {
      const os::Duration earlier = std::exchange(own_time, os::thread_processor_time());
      usage->nanoseconds += (used + own_time - earlier).count();
      // The core of a program that waits is idle.
      const JobOrder order = slot->order;
      return order == JobOrder::Pause && is_awaited ? JobOrder::Run : order;
    };
    try {
      while (slot->order == JobOrder::Run && builder->build_next({reserve_memory, on_poll})) {
        usage->reserved_memory -= std::exchange(reserved, 0);
      }
    } catch (const Interrupted&) { // NOLINT(bugprone-empty-catch): the main thread sees it too
    }
    usage->reserved_memory -= reserved;
    slot->has_ended = true;
  });
  team.slots.push_back(slot);
}

void Scheduler::update(std::list<Follower>& followers) {
  std::set<const GuessBuilder*> followed;
  bool has_guesses = false;
  for (const Follower& follower : followers) {
    for (const auto& [kind, builder] : follower.builders()) {
      followed.insert(builder.get());
      has_guesses |= builder->may_have_guesses() && builder->max_workers() > 0;
    }
  }
  for (auto entry = teams_.begin(); entry != teams_.end();) {
    Team& team = entry->second;
    team.since_work = team.slots.empty() ? team.since_work : os::Stopwatch();
    team.slots.remove_if([](const auto& slot) { return slot->has_ended.load(); });
    const bool is_over = !followed.contains(entry->first) || is_short_of_memory_ ||
                         team.builder->must_leave() ||
                         team.since_work.elapsed() > longest_wait_for_job;
    if (team.slots.empty() && is_over) {
      run_in_background(Priority::Low,
                        [builder = std::move(team.builder)] { builder->stop_workers(); });
      entry = teams_.erase(entry);
    } else {
      ++entry;
    }
  }
  if (max_workers_ == 0 || (!has_guesses && teams_.empty())) {
    sample_.reset();
    measurements_ = 0;
    room_ = 0;
    return;
  }
  measure(followers);

  // The oldest jobs keep their cores. A job for which there is none pauses, and then takes no
  // other.
  std::size_t running = 0;
  for (const Follower& follower : followers) {
    std::size_t own = 0;
    for (const auto& [kind, builder] : follower.builders()) {
      const auto team = teams_.find(builder.get());
      for (const auto& slot : team != teams_.end() ? team->second.slots : decltype(Team::slots)()) {
        const bool has_core = running < room_ && own < rooms_[&follower];
        running += has_core ? 1 : 0;
        own += has_core ? 1 : 0;
        slot->order = is_short_of_memory_ ? JobOrder::Cancel
                      : has_core          ? JobOrder::Run
                                          : JobOrder::Pause;
      }
    }
  }
  // Each builder gets one more job in each round, so that programs share the cores.
  const std::uint64_t least_memory = memory_to_compile({});
  for (bool has_started = true; has_started;) {
    has_started = false;
    for (const Follower& follower : followers) {
      for (const auto& [kind, builder] : follower.builders()) {
        const auto team = teams_.find(builder.get());
        if ((team != teams_.end() ? team->second.slots.size() : 0) < builder->max_workers() &&
            builder->may_have_guesses() && job_count() < room_ &&
            job_count(&follower) < rooms_[&follower] &&
            (job_count() + 1) * least_memory <= usage_->memory_for_jobs) {
          start_job(teams_.try_emplace(builder.get(), Team{builder}).first->second,
                    follower.cores());
          has_started = true;
        }
      }
    }
  }
}

} // namespace syclcache
