#pragma once

#include "os/environment.hpp"
#include "os/file.hpp"

#include <string>
#include <vector>

namespace syclcache::os {

/// A file that has no name, and lies in memory. Throws std::system_error.
File create_memory_file(const char* label);

/// Starts a program from inside somebody else's process, which learns nothing of it: it gets no
/// SIGCHLD, no child to wait for, and runs no fork handler. The program has a process group of its
/// own. Its standard descriptors lead to /dev/null, and `descriptors` follow them; it must close
/// any others that it has inherited. Throws std::runtime_error.
void start_detached(const std::vector<std::string>& arguments, const Environment& environment,
                    const std::vector<int>& descriptors);

} // namespace syclcache::os
