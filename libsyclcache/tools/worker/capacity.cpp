#include "worker/capacity.hpp"

#include "os/machine.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include <sched.h>

namespace syclcache {
namespace {

std::optional<std::uint64_t> kernel_number(const std::string& path) {
  return parse_unsigned(trim(os::read_kernel_file(path)));
}

std::optional<std::uint64_t> number_after(std::string_view label, const std::string& path) {
  const std::vector<std::string> words = split(os::read_kernel_file(path), white_space);
  const auto found = std::find(words.begin(), words.end(), label);
  return words.end() - found >= 2 ? parse_unsigned(found[1]) : std::nullopt;
}

/// Returns the folders of this process's control group and of those above it, in the trees of both
/// cgroup versions. A container sees its own group at the top, and then the others do not exist.
std::vector<std::string> control_groups(const std::string& root, std::string_view controller) {
  std::vector<std::string> folders;
  for (const std::string& line : split(os::read_kernel_file(root + "/proc/self/cgroup"), "\n")) {
    const std::size_t start = line.find(':') + 1;
    const std::size_t end = line.find(':', start);
    const std::vector<std::string> controllers = split(line.substr(start, end - start), ",");
    if (!controllers.empty() &&
        std::find(controllers.begin(), controllers.end(), controller) == controllers.end()) {
      continue;
    }
    folders.push_back(concat(root, "/sys/fs/cgroup/", controllers.empty() ? "." : controller, '/'));
    for (const std::string& name : split(line.substr(end + 1), "/")) {
      folders.push_back(concat(folders.back(), name, '/'));
    }
  }
  return folders;
}

struct MemoryFiles {
  const char* limit;
  const char* usage;
  /// These labels in memory.stat count cached files, which are part of the usage but can be
  /// reclaimed.
  const char* active_files;
  const char* inactive_files;
};

constexpr MemoryFiles memory_files[] = {
    {"memory.max", "memory.current", "active_file", "inactive_file"},
    {"memory.high", "memory.current", "active_file", "inactive_file"},
    {"memory.limit_in_bytes", "memory.usage_in_bytes", "total_active_file", "total_inactive_file"},
};

std::optional<std::uint64_t> room_in(const std::string& group, const MemoryFiles& files) {
  const auto limit = kernel_number(group + files.limit);
  if (!limit) {
    return std::nullopt;
  }
  std::uint64_t used = kernel_number(group + files.usage).value_or(0);
  for (const char* label : {files.active_files, files.inactive_files}) {
    used -= std::min(used, number_after(label, group + "memory.stat").value_or(0));
  }
  return *limit - std::min(*limit, used);
}

/// Returns the group's quota of processor time in cores.
std::optional<double> cores_granted_to(const std::string& group) {
  std::vector<std::string> words = split(os::read_kernel_file(group + "cpu.max"), white_space);
  if (words.size() != 2) {
    words = {os::read_kernel_file(group + "cpu.cfs_quota_us"),
             os::read_kernel_file(group + "cpu.cfs_period_us")};
  }
  const std::uint64_t quota = parse_unsigned(trim(words[0])).value_or(0);
  const std::uint64_t period = parse_unsigned(trim(words[1])).value_or(0);
  return quota != 0 && period != 0
             ? std::optional(static_cast<double>(quota) / static_cast<double>(period))
             : std::nullopt;
}

std::uint64_t size_as_spirv(const BuildRequest& request) {
  constexpr std::uint64_t growth_of_source = 8;
  const bool is_source = request.image && request.image->format() == ImageFormat::Source;
  return image_size(request) * (is_source ? growth_of_source : 1);
}

} // namespace

std::size_t usable_cores(const std::string& root) {
  cpu_set_t allowed;
  std::uint64_t cores =
      ::sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  for (const ProcessorQuota& quota : processor_quotas(root)) {
    cores = std::min(cores, static_cast<std::uint64_t>(std::ceil(quota.cores)));
  }
  return cores;
}

std::vector<ProcessorQuota> processor_quotas(const std::string& root) {
  std::vector<ProcessorQuota> quotas;
  for (const std::string& group : control_groups(root, "cpu")) {
    if (const auto cores = cores_granted_to(group)) {
      ProcessorQuota& quota = quotas.emplace_back(ProcessorQuota{*cores});
      if (const auto microseconds = number_after("usage_usec", group + "cpu.stat")) {
        quota.used = std::chrono::microseconds(*microseconds);
      } else if (const auto nanoseconds = kernel_number(group + "cpuacct.usage")) {
        quota.used = os::Duration(*nanoseconds);
      }
    }
  }
  return quotas;
}

std::optional<std::uint64_t> available_memory(const std::string& root) {
  std::optional<std::uint64_t> least;
  if (const auto kibibytes = number_after("MemAvailable:", root + "/proc/meminfo")) {
    least = *kibibytes << 10;
  }
  for (const std::string& group : control_groups(root, "memory")) {
    for (const MemoryFiles& files : memory_files) {
      if (const auto room = room_in(group, files)) {
        least = std::min(*room, least.value_or(*room));
      }
    }
  }
  return least;
}

std::uint64_t memory_to_compile(const BuildRequest& request) {
  // The peak resident size of ocloc 26.27 is 76 MiB for the smallest SPIR-V and 161 MiB for the
  // smallest source. It grows by up to 420 bytes for each byte of SPIR-V.
  constexpr std::uint64_t at_rest = 192 << 20;
  constexpr std::uint64_t for_each_byte = 512;
  return at_rest + for_each_byte * size_as_spirv(request);
}

} // namespace syclcache
