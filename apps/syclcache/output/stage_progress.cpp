#include "output/stage_progress.hpp"

#include "output/progress.hpp"

namespace syclcache::cli {
namespace {

/// A bar for shorter work would only flicker.
constexpr std::chrono::milliseconds quiet_start{500};

class LateProgress {
public:
  LateProgress(std::string_view label, std::uint64_t count) : label_(label), count_(count) {}

  void advance(std::uint64_t entries) {
    const std::lock_guard lock(mutex_);
    // The count is an estimate.
    done_ = std::min(done_ + entries, count_);
    if (!bar_ && watch_.elapsed() >= quiet_start) {
      // What is done by now has no weight, since the bar's clock has not seen it take time.
      weightless_ = done_;
      bar_.emplace(label_, count_, count_ - done_);
    }
    for (; bar_ && shown_ < done_; ++shown_) {
      bar_->advance(shown_ < weightless_ ? 0 : 1);
    }
  }

private:
  const std::string label_;
  const std::uint64_t count_;
  const os::Stopwatch watch_;
  std::mutex mutex_;
  std::uint64_t done_ = 0;
  std::uint64_t shown_ = 0;
  std::uint64_t weightless_ = 0;
  std::optional<Progress> bar_;
};

} // namespace

admin::StageWatcher terminal_stage_watcher() {
  if (!Progress("", 0, 0).is_shown()) {
    return {};
  }
  return [](std::string_view stage, std::uint64_t count) {
    return [bar = std::make_shared<LateProgress>(stage, count)](std::uint64_t entries) {
      bar->advance(entries);
    };
  };
}

} // namespace syclcache::cli
