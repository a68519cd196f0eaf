#pragma once

#include "os/clock.hpp"

#include <cstdint>
#include <optional>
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

/// Returns the processor time that a process has used, or nothing once it is gone.
std::optional<Duration> processor_time_of(pid_t process);

/// Returns the number of this process's namespace of a kind such as "pid", or "0" if it is unknown.
std::string namespace_id(std::string_view kind);

/// Reads the start of a file in /proc or /sys, which reports no size. Returns an empty string if it
/// cannot be read.
std::string read_kernel_file(const std::string& path, std::size_t max_size = 16 << 10);

/// Returns whether a filter of system calls binds this thread that does not bind all of its
/// container. Such a filter may answer an unexpected call by killing the process.
bool is_sandboxed();

bool is_member_of_group(gid_t group);

/// Copies megabytes in about half the usual time, by having the kernel map all pages at once.
std::string copy_large(std::string_view bytes);

} // namespace syclcache::os
