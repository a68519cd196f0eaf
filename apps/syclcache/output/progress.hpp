#pragma once

#include "admin/catalog.hpp"
#include "os/clock.hpp"

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

// Progress bars show how far long work has come.
namespace syclcache::cli {

/// Progress draws a bar with the time left on standard error, if that is a terminal. It wipes the
/// bar when it is destroyed. Any thread may call it at any time.
class Progress {
public:
  /// The bar and the time go by weight, such as bytes, of which there is `total_weight` in `count`
  /// pieces of work. The label is a word such as "compiling".
  Progress(std::string label, std::uint64_t count, std::uint64_t total_weight);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  bool is_shown() const { return is_shown_; }

  /// Records that one piece of work, of this weight, is done.
  void advance(std::uint64_t weight);

  /// Calls `printing` with the bar out of the way, and in one thread at a time.
  void aside(const std::function<void()>& printing);

private:
  std::string line() const;

  const std::string label_;
  const std::uint64_t count_;
  const std::uint64_t total_weight_;
  const bool is_shown_;
  const os::Stopwatch watch_;

  std::mutex mutex_;
  std::uint64_t done_ = 0;
  std::uint64_t done_weight_ = 0;
  os::Duration last_advance_{};
  bool is_over_ = false;
  std::condition_variable ended_;
  std::thread painter_;
};

/// Returns a watcher that draws a Progress for each stage of the work that turns out to take long,
/// and wipes it when the stage's sink is destroyed. The watcher is empty unless standard error is a
/// terminal.
admin::StageWatcher terminal_stage_watcher();

} // namespace syclcache::cli
