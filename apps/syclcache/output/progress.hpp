#pragma once

#include "os/clock.hpp"

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

namespace syclcache::cli {

/// A bar with the time left, on standard error if that is a terminal; elsewhere it prints nothing.
/// It is wiped at destruction. Any thread may call at any time.
class Progress {
public:
  /// The bar and the time go by weight, such as bytes, of which there is `total_weight` in `count`
  /// pieces of work. The label is a word such as "compiling".
  Progress(std::string label, std::uint64_t count, std::uint64_t total_weight);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  bool is_shown() const { return is_shown_; }

  /// One piece is done.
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

} // namespace syclcache::cli
