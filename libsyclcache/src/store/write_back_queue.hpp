#pragma once

#include "key/digest.hpp"
#include "store/tree.hpp"

#include <functional>
#include <optional>

// The entries that other processes are about to store: see cache/write_back.hpp. The queue is an
// empty file, and all its state is in locks on bytes of it, which the kernel drops when their
// holder dies. A lock belongs to the open file, so it passes from a program to the process that it
// starts. Unlike a lease, it makes no program wait.
namespace syclcache {

/// Returns the open file that holds a place in the queue, or nothing if the key has one already.
/// Throws std::runtime_error if the queue is full.
std::optional<os::File> join_write_back_queue(const Tree& tree, const Digest& key);

/// Waits until this host has a core to spare for the holder of a place.
void wait_for_turn(const os::File& place);

/// Gives the place up, also if a forked child of the program still has the file open.
void leave_write_back_queue(const os::File& place);

/// Waits until the queue is empty, or only until it lacks the key. Returns false if the time was
/// up first. `on_wait` is called before each pause. A queue that cannot be read counts as empty.
bool wait_for_write_backs(const std::string& root, os::Duration limit,
                          const std::optional<Digest>& key = std::nullopt,
                          const std::function<void(os::Duration waited)>& on_wait = {});

} // namespace syclcache
