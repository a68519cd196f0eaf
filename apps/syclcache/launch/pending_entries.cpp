#include "launch/pending_entries.hpp"

#include "output/console.hpp"
#include "store/write_back_queue.hpp"

#include <utility>

#include <unistd.h>

namespace syclcache::cli {

void wait_for_pending_entries(const Settings& settings, PendingEntries how) {
  using namespace std::chrono_literals;
  if (how == PendingEntries::Ignore) {
    return;
  }
  bool is_news = ::isatty(STDERR_FILENO) != 0;
  const auto say_once = [&is_news](os::Duration waited) {
    if (waited > 1s && std::exchange(is_news, false)) {
      print_note("waiting for entries that are being stored in the background");
    }
  };
  const os::Duration limit = how == PendingEntries::Wait ? settings.lease_wait : 15s;
  if (!wait_for_write_backs(settings.dir, limit, std::nullopt, say_once)) {
    print_warning("some entries are still being stored in the background.");
  }
}

} // namespace syclcache::cli
