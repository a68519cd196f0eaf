#pragma once

#include <cstdint>
#include <string>

#include <sys/types.h>

namespace syclcache::os {

/// Names this kernel since it started; containers share it with their host. Empty if unknown.
const std::string& boot_id();

/// Differs between calls, threads, forked children and hosts. Not for secrets.
std::uint64_t random_number();

/// The instruction set extensions that this processor offers, as opaque text. Virtual machines
/// hide different ones behind one model name.
std::string cpu_features();

/// What this program was started as, without its directory.
std::string program_name();

/// Whether this process was forked and has not executed a program since. False if /proc does not
/// tell.
bool is_forked_child();

/// The path of the file that a process runs, or of this process's for 0. It is empty if the process
/// has ended, or may not be examined.
std::string executable_path(pid_t process = 0);

bool is_member_of_group(gid_t group);

} // namespace syclcache::os
