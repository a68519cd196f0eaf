#include "ahead/idle_cores.hpp"

#include "os/machine.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <cmath>

#include <unistd.h>

namespace syclcache {
namespace {

/// A stranger's work takes whole cores, since workers may have been taking time from it. This much
/// is overlooked, because the kernel counts only in hundredths of a second.
constexpr double tolerated_foreign_load = 0.35;
/// Workers always give way to their own program, so they may share a core that it uses this much.
constexpr double tolerated_own_load = 0.6;
/// Passing a quota stops the program too, so there is less to spare.
constexpr double tolerated_excess_of_quota = 0.1;

} // namespace

CoreSet cores_of(pid_t process) {
  cpu_set_t allowed;
  CoreSet cores;
  if (::sched_getaffinity(process, sizeof allowed, &allowed) == 0) {
    for (std::size_t core = 0; core < cores.size(); ++core) {
      cores[core] = CPU_ISSET(core, &allowed);
    }
  }
  return cores;
}

void keep_to_cores(const CoreSet& cores) {
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  for (std::size_t core = 0; core < cores.size(); ++core) {
    if (cores[core]) {
      CPU_SET(core, &allowed);
    }
  }
  ::sched_setaffinity(0, sizeof allowed, &allowed);
}

LoadSample LoadSample::take(const std::string& root) {
  // A line is "cpuN", and then the ticks of user, nice, system, idle, iowait and more.
  constexpr std::size_t longest_line = 256;
  const os::Duration tick = os::Duration(std::chrono::seconds(1)) / ::sysconf(_SC_CLK_TCK);
  LoadSample sample{.time = std::chrono::steady_clock::now(), .quotas = processor_quotas(root)};
  for (const std::string& line :
       split(os::read_kernel_file(root + "/proc/stat", CPU_SETSIZE * longest_line), "\n")) {
    if (!line.starts_with("cpu")) {
      break;
    }
    const std::vector<std::string> words = split(line, " ");
    if (const auto core = parse_unsigned(words[0].substr(3)); core && words.size() > 5) {
      sample.idle[*core] =
          tick * (parse_unsigned(words[4]).value_or(0) + parse_unsigned(words[5]).value_or(0));
    }
  }
  return sample;
}

std::size_t room_for_workers(const LoadSample& before, const LoadSample& after,
                             const CoreSet& cores, const KnownLoad& known) {
  const auto in_cores = [&](os::Duration time) {
    return std::chrono::duration<double>(time) / (after.time - before.time);
  };
  double idle = 0;
  for (const auto& [core, total] : after.idle) {
    if (core < cores.size() && cores[core] && before.idle.contains(core)) {
      idle += in_cores(total - before.idle.at(core));
    }
  }
  const auto count = static_cast<double>(cores.count());
  const double programs = in_cores(known.programs);
  const double foreign = count - idle - in_cores(known.workers) - programs;
  double room = count - std::ceil(std::max(foreign - tolerated_foreign_load, 0.0)) - programs +
                tolerated_own_load;
  for (std::size_t index = 0; index < std::min(before.quotas.size(), after.quotas.size());
       ++index) {
    const auto& then = before.quotas[index].used;
    const auto& [granted, now] = after.quotas[index];
    const double used = then && now ? in_cores(*now - *then) : count - idle;
    room = std::min(room, granted - used + in_cores(known.workers) + tolerated_excess_of_quota);
  }
  // On a single core a worker could only run while the program rests, and would delay its waking.
  return count < 2 ? 0 : static_cast<std::size_t>(std::max(room, 0.0));
}

} // namespace syclcache
