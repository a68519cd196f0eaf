#include "os/log.hpp"

#include "os/file.hpp"
#include "os/signals.hpp"
#include "os/system_calls.hpp"

#include <atomic>

#include <spdlog/details/log_msg.h>
#include <spdlog/pattern_formatter.h>

#include <fcntl.h>
#include <unistd.h>

namespace syclcache::log {
namespace {

// spdlog formats the lines, but its loggers and sinks are not used. They keep a file open, which a
// host that closes all descriptors would hand to someone else, and they take mutexes that a forked
// child would find locked.
constinit std::atomic<Level> threshold = Level::Off;
constinit std::atomic<const std::string*> file_path = nullptr;

static_assert(static_cast<int>(Level::Error) == spdlog::level::err);

/// Keeps a reader that has gone away from killing the host over one of our lines.
class IgnoredBrokenPipe {
public:
  ~IgnoredBrokenPipe() {
    if (errno == EPIPE && !blocked_.was_blocked_before(SIGPIPE)) {
      const timespec no_wait{};
      sigtimedwait(&broken_pipe_, nullptr, &no_wait);
    }
  }

private:
  sigset_t broken_pipe_ = os::only_signal(SIGPIPE);
  os::BlockedSignals blocked_{broken_pipe_};
};

/// Writes a line in one call, so that the lines of several processes do not mingle.
void emit(std::string_view line) {
  const IgnoredBrokenPipe guard;
  if (const std::string* path = file_path.load()) {
    os::File::open_for_append(*path).append(line);
  } else {
    os::uninterrupted([&] { return ::write(STDERR_FILENO, line.data(), line.size()); });
  }
}

} // namespace

void configure(Level level, const std::string& path) {
  delete file_path.exchange(path.empty() ? nullptr : new std::string(path));
  threshold = level;
}

bool enabled(Level level) noexcept {
  return level >= threshold.load(std::memory_order_relaxed);
}

void write(Level level, std::string_view message) noexcept {
  const os::PreservedErrno preserved;
  const os::DeferredCancellation deferred;
  try {
    // UTC, because local time would make the C library load the host's time zone.
    spdlog::pattern_formatter formatter("%Y-%m-%dT%H:%M:%S.%eZ syclcache[%P] %l: %v",
                                        spdlog::pattern_time_type::utc);
    const std::string text = printable(message);
    spdlog::memory_buf_t line;
    formatter.format({"", static_cast<spdlog::level::level_enum>(level), text}, line);
    emit({line.data(), line.size()});
  } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): nowhere is left to report it
  }
}

} // namespace syclcache::log
