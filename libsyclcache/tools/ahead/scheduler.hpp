#pragma once

#include "ahead/follower.hpp"

#include <list>
#include <map>

namespace syclcache {

/// Decides how many guesses are built at once, and for whom. Each job runs on a thread of its own,
/// which takes one guess after another for as long as there is room. Only the pool's main thread
/// uses the scheduler.
class Scheduler {
public:
  explicit Scheduler(std::uint64_t max_workers) : max_workers_(max_workers) {}

  /// Starts, pauses and ends jobs. Call it every few milliseconds.
  void update(std::list<Follower>& followers);

  /// Returns whether any job runs, or any worker waits for one.
  bool is_busy() const { return !teams_.empty(); }

private:
  struct Slot;

  /// Holds the jobs of one builder, which has workers for as long as it has a team.
  struct Team {
    std::shared_ptr<GuessBuilder> builder;
    std::list<std::shared_ptr<Slot>> slots;
    os::Stopwatch since_work;
  };

  /// Holds what the threads of all jobs add up.
  struct Usage {
    std::atomic<std::int64_t> nanoseconds = 0;
    std::atomic<std::uint64_t> reserved_memory = 0;
    std::atomic<std::uint64_t> memory_for_jobs = 0;
  };

  void measure(std::list<Follower>& followers);
  void start_job(Team& team, const CoreSet& cores);
  std::size_t job_count(const Follower* follower = nullptr) const;

  std::uint64_t max_workers_;
  std::shared_ptr<Usage> usage_ = std::make_shared<Usage>();
  std::map<const GuessBuilder*, Team> teams_;
  std::optional<LoadSample> sample_;
  std::size_t measurements_ = 0;
  /// This is how many jobs all programs together may have, and how many each may.
  std::size_t room_ = 0;
  std::map<const Follower*, std::size_t> rooms_;
  bool is_short_of_memory_ = false;
};

} // namespace syclcache
