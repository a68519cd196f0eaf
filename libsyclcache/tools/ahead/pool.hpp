#pragma once

#include "os/file.hpp"

#include <string>
#include <string_view>
#include <vector>

// The pool is the one process that works in the background for all of a user's programs on a host.
// A program starts a helper at its first miss. That passes the program's journal to the pool, or
// becomes the pool if there is none.
//
//   program -> journal -> Follower -> ProfileRecorder -> profile
//                            |
//                            v
//   Scheduler -> GuessBuilder -> Guesser, and then Cache::build_guess -> worker
//
// The pool also has workers build what programs hand over to be stored (ahead/write_back.hpp). It
// ends when it has no program left to follow and nothing left to store.
namespace syclcache {

/// Has the pool do one of the helper's tasks (cache/helper.hpp), and returns when this process has
/// no more to do. `helper` is the path of this program. `message` and `files` are from the program.
void hand_to_pool(const std::string& helper, std::string_view task, std::string_view message,
                  std::vector<os::File> files);

} // namespace syclcache
