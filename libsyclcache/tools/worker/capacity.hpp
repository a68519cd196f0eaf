#pragma once

#include "key/request.hpp"
#include "os/clock.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// These functions estimate how many compilers this machine can run at once. Their `root` is the
// folder that holds /proc and /sys, which only tests change.
namespace syclcache {

/// Returns how many cores this process may use. A batch system or a container may grant it only
/// some of the machine's.
std::size_t usable_cores(const std::string& root = {});

/// A limit on the processor time of a control group that this process is in.
struct ProcessorQuota {
  double cores = 0;
  /// This is what the group has used so far, if the system tells.
  std::optional<os::Duration> used;
};

std::vector<ProcessorQuota> processor_quotas(const std::string& root = {});

/// Returns how many bytes can be allocated without swapping, and within the limits of this
/// process's control groups. Returns nothing if the system does not tell.
std::optional<std::uint64_t> available_memory(const std::string& root = {});

/// Estimates the most memory, in bytes, that a compiler needs for the request.
std::uint64_t memory_to_compile(const BuildRequest& request);

} // namespace syclcache
