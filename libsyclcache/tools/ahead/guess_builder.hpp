#pragma once

#include "ahead/gpu_room.hpp"
#include "ahead/guesser.hpp"
#include "precompile/driver_compiler.hpp"
#include "precompile/ocloc.hpp"

#include <atomic>
#include <mutex>

namespace syclcache {

/// Connects one job to the pool, which decides how much of the machine jobs may have.
struct JobPermit {
  /// Returns whether so many bytes are free for the job, and then keeps them for it.
  std::function<bool(std::uint64_t bytes)> reserve_memory;
  /// Works as JobControl::on_poll does. It is also told whether the program waits for the job.
  std::function<JobOrder(os::Duration used, bool is_awaited)> on_poll;
};

/// Builds ahead of one program on one device. Any number of threads may call build_next() at once.
class GuessBuilder {
public:
  /// The cache must outlive this object. It does nothing costly until build_next() is called.
  GuessBuilder(Cache& cache, std::string helper, std::shared_ptr<Run> run, PresentDevice device);

  /// Notes a large image that the program builds in parts, by its record.
  void add_opened_image(std::string record);
  /// Notes that the program has asked for something, which may make further guesses possible.
  void wake() { may_have_guesses_ = true; }

  /// Notes how much the program has allocated on devices. Once it may need the memory that workers
  /// hold, they must leave for good.
  void note_allocated(std::uint64_t bytes) {
    must_leave_ = must_leave_ || bytes > device_.shared_memory_size();
  }
  bool must_leave() const { return must_leave_; }
  std::uint64_t max_workers() const { return device_.max_workers(); }

  /// Returns false from when there was nothing to guess until the next wake().
  bool may_have_guesses() const { return may_have_guesses_ && !has_given_up(); }
  /// Returns whether it is building, or has built, anything for the program.
  bool is_helping() const { return has_begun_ && !has_given_up(); }
  /// Returns whether any worker may exist.
  bool has_workers() const { return has_workers_; }

  /// Builds and stores the best guess. Returns false if there is none. It throws only Interrupted.
  bool build_next(const JobPermit& permit);

  /// Ends the workers that have no job.
  void stop_workers();

private:
  /// Guessing ends after this many guesses in a row were lost to a crash or the like.
  static constexpr int max_failures = 3;

  bool has_given_up() const { return must_leave_ || failures_in_a_row_ >= max_failures; }
  /// Looks at what all programs hold on the GPU, and returns false if workers must leave for good.
  bool may_stay();
  std::optional<PredictedBuild> choose();
  bool is_missing(const PredictedBuild& build) const;
  const Compiler& compiler_for(const PredictedBuild& build, const JobControl& control);
  bool does_ocloc_serve(const PredictedBuild& build) const;
  void build(const PredictedBuild& guess, const JobPermit& permit);

  Cache& cache_;
  std::string helper_;
  std::shared_ptr<Run> run_;
  PresentDevice device_;
  Destination destination_;
  GpuRoom gpu_room_{device_.profile.unit};
  std::unique_ptr<DriverCompiler> driver_;

  std::atomic<bool> may_have_guesses_ = true;
  std::atomic<bool> has_begun_ = false;
  std::atomic<bool> has_workers_ = false;
  std::atomic<bool> must_leave_ = false;
  std::atomic<int> jobs_ = 0;
  std::atomic<int> failures_in_a_row_ = 0;

  /// The pool's main thread takes only this mutex, which nobody holds for long.
  std::mutex records_mutex_;
  std::vector<std::string> opened_records_;

  std::mutex guesser_mutex_;
  std::optional<Guesser> guesser_;

  std::mutex ocloc_mutex_;
  bool has_looked_for_ocloc_ = false;
  std::unique_ptr<OclocCompiler> ocloc_;
};

} // namespace syclcache
