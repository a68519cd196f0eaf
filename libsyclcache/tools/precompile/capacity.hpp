#pragma once

#include "key/request.hpp"

#include <cstdint>
#include <optional>
#include <string>

// How much compiling this machine can take at once.
namespace syclcache {

/// A batch system or a container may give a process only some of the machine's. `root` is where
/// /proc and /sys are found.
std::size_t usable_cores(const std::string& root = {});

/// What can be taken without swapping, and within the limits of this process's control groups.
/// Nothing if the system does not tell.
std::optional<std::uint64_t> available_memory(const std::string& root = {});

/// About the most that a compiler takes for it.
std::uint64_t memory_to_compile(const BuildRequest& request);

} // namespace syclcache
