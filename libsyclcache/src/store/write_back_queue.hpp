#pragma once

#include "key/digest.hpp"
#include "store/tree.hpp"

#include <functional>
#include <optional>

// The write-back queue lists the entries that background processes are about to store on behalf of
// programs: see cache/write_back.hpp. Unlike a lease, it makes no program wait.
//
// The queue is an empty file. All its state is in locks on byte ranges, which the kernel drops when
// their holder dies. A lock belongs to the open file, so it passes from a program to the process
// that it starts.
namespace syclcache {

/// Takes a place in the queue, and returns the open file that holds it. Returns nothing if the key
/// is queued already. Throws std::runtime_error if the queue is full.
std::optional<os::File> join_write_back_queue(const Tree& tree, const Digest& key);

/// Marks a profile as about to be saved, for as long as the returned file is open. It takes no
/// place and no turn, and marks nothing if the file system has no locks.
os::File announce_profile(const Tree& tree);

/// Waits until this machine has a core to spare for the holder of a place.
void wait_for_turn(const os::File& place);

/// Gives up the place, even if a forked child of the program still has the file open.
void leave_write_back_queue(const os::File& place);

/// Waits until the queue is empty and the profiles that were announced before the call are saved
/// or, if a key is given, until that key has left it. Returns false if `limit` passes first.
/// `on_wait` is called before each pause. A queue that cannot be read counts as empty.
bool wait_for_write_backs(const std::string& root, os::Duration limit,
                          const std::optional<Digest>& key = std::nullopt,
                          const std::function<void(os::Duration waited)>& on_wait = {});

} // namespace syclcache
