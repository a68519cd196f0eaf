#pragma once

#include <cstdint>
#include <string>

#include <sys/types.h>

// These functions describe the machine and the running process.
namespace syclcache::os {

/// Returns an id that the kernel chose at boot, or an empty string if it is unknown. Containers
/// share it with the machine that they run on.
const std::string& boot_id();

/// Returns a number that differs between calls, threads, forked children and machines. Do not use
/// it for secrets.
std::uint64_t random_number();

/// Returns opaque text that identifies the processor's instruction set extensions. The model name
/// is not enough, because virtual machines hide different extensions behind the same name.
std::string cpu_features();

/// Returns the name by which this program was started, without its directory.
std::string program_name();

/// Returns whether this process was forked and has not called exec since. Returns false if /proc
/// does not tell.
bool is_forked_child();

/// Returns the path of a process's executable; 0 means this process. The path is empty if the
/// process has ended, or may not be examined.
std::string executable_path(pid_t process = 0);

bool is_member_of_group(gid_t group);

/// Copies megabytes in about half the usual time, by having the kernel map all pages at once.
std::string copy_large(std::string_view bytes);

} // namespace syclcache::os
