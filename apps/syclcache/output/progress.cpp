#include "output/progress.hpp"

#include "config/units.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include <sys/ioctl.h>
#include <unistd.h>

namespace syclcache::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t bar_width = 24;

bool can_redraw() {
  const char* terminal = std::getenv("TERM");
  return ::isatty(STDERR_FILENO) != 0 &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

/// A line that wraps cannot be drawn over.
std::size_t longest_line() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0 ? size.ws_col - 1 : 79;
}

void draw(const std::string& text) {
  std::fputs(concat('\r', text.substr(0, longest_line()), "\033[K").c_str(), stderr);
}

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

Progress::Progress(std::string label, std::uint64_t count, std::uint64_t total_weight)
    : label_(std::move(label)), count_(count),
      total_weight_(std::max<std::uint64_t>(total_weight, 1)), is_shown_(can_redraw()) {
  if (is_shown_ && count_ != 0) {
    painter_ = std::thread([this] {
      std::unique_lock lock(mutex_);
      while (!is_over_) {
        std::fflush(stdout);
        draw(line());
        ended_.wait_for(lock, 200ms);
      }
      draw({});
    });
  }
}

Progress::~Progress() {
  if (painter_.joinable()) {
    {
      const std::lock_guard lock(mutex_);
      is_over_ = true;
    }
    ended_.notify_one();
    painter_.join();
  }
}

void Progress::advance(std::uint64_t weight) {
  const std::lock_guard lock(mutex_);
  ++done_;
  done_weight_ = std::min(done_weight_ + weight, total_weight_);
  last_advance_ = watch_.elapsed();
}

void Progress::aside(const std::function<void()>& printing) {
  const std::lock_guard lock(mutex_);
  if (painter_.joinable()) {
    draw({});
  }
  printing();
  // A log of a run that takes hours should show how far it has come.
  std::fflush(stdout);
}

std::string Progress::line() const {
  const double share = static_cast<double>(done_weight_) / static_cast<double>(total_weight_);
  const auto filled = static_cast<std::size_t>(share * bar_width);
  const std::string bar = concat(label_, " [", std::string(filled, '#'),
                                 std::string(bar_width - filled, '-'), "] ", done_, '/', count_);
  const os::Duration elapsed = watch_.elapsed();
  // The pace is known only as of the last piece that ended; from then on the time counts down.
  const auto expected = share > 0 ? last_advance_ / share : last_advance_ * 1.0;
  if (expected > elapsed) {
    const auto left = std::min<decltype(expected - elapsed)>(expected - elapsed, 24h * 365);
    return concat(bar, ", ", format_duration(std::chrono::ceil<std::chrono::seconds>(left)),
                  " left");
  }
  return concat(bar, ", ", format_duration(std::chrono::ceil<std::chrono::seconds>(elapsed)),
                " so far");
}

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
