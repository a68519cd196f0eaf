#pragma once

#include "os/machine.hpp"
#include "os/text.hpp"
#include "support/cache.hpp"

#include <filesystem>
#include <thread>

// Finds the background processes that the programs of one test have started.
namespace syclcache::test {

/// A process of syclcache-driver-helper.
struct Helper {
  pid_t id = 0;
  bool is_worker = false;

  std::string file(std::string_view name) const {
    return os::read_kernel_file(concat("/proc/", id, '/', name), 1 << 20);
  }
};

struct CacheWithHelpers : Cache {
  /// Returns the pool and its workers, which have inherited this cache's HOME.
  std::vector<Helper> helpers() const {
    std::vector<Helper> found;
    for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
      Helper helper{
          static_cast<pid_t>(parse_unsigned(entry.path().filename().string()).value_or(0))};
      const std::string arguments = helper.file("cmdline");
      if (arguments.substr(0, arguments.find('\0')).ends_with("/syclcache-driver-helper") &&
          helper.file("environ").find(scratch / "home") != std::string::npos) {
        helper.is_worker = arguments.ends_with(std::string("\0worker\0", 8));
        found.push_back(helper);
      }
    }
    return found;
  }

  bool helpers_end_within(os::Duration limit) const {
    for (const os::Stopwatch waited; !helpers().empty();) {
      if (waited.elapsed() > limit) {
        return false;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    return true;
  }
};

} // namespace syclcache::test
