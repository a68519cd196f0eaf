#pragma once

#include <string>
#include <string_view>
#include <vector>

// Starts syclcache-driver-helper, the program that does all of a guest's work in the background.
namespace syclcache {

/// The file name of the helper, which is installed beside the hooks.
inline constexpr std::string_view driver_helper_name = "syclcache-driver-helper";

/// The helper's one argument names its task. Its files follow the standard descriptors.
namespace helper_task {
/// Stores an entry. It gets the encoded HandOver, and the task's place in the write-back queue.
inline constexpr char write_back[] = "write-back";
/// Compiles for a program that waits. It gets the encoded HandOver, and a pipe for the answer.
inline constexpr char build[] = "build";
/// Follows a program, to build ahead of it. It gets the program's greeting, its journal, and the
/// result of announce_profile().
inline constexpr char follow[] = "follow";
} // namespace helper_task

/// Returns the helper's path. Throws std::runtime_error if it is not installed.
std::string find_helper();

/// Starts the helper so that the host does not notice, with the message in a file and then
/// `descriptors` as its files. It has the host's variables, and `root` as its cache. Throws
/// std::runtime_error.
void start_helper(const char* task, const std::string& root, std::string_view message,
                  std::vector<int> descriptors);

} // namespace syclcache
