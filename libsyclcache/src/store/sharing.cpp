#include "store/sharing.hpp"

#include "os/cancellation.hpp"

#include <sys/stat.h>

namespace syclcache {

bool awaits_sharing(const os::FileStatus& status) {
  return (status.permissions & S_IRWXG) == 0;
}

void await_sharing(const os::Directory& parent, const std::string& name) {
  // The creator needs microseconds, but on a crowded machine it may lose the processor meanwhile.
  // Should it be slower than this, it only loses one write.
  constexpr std::chrono::milliseconds patience{500};
  for (const os::Stopwatch waited;; os::sleep_uncancelled(patience / 100)) {
    const auto status = parent.status_of(name);
    if (!status || !awaits_sharing(*status)) {
      return;
    }
    if (waited.elapsed() > patience) {
      if (!parent.try_remove_empty_directory(name) && status->size == 0) {
        parent.try_remove_file(name);
      }
      return;
    }
  }
}

} // namespace syclcache
