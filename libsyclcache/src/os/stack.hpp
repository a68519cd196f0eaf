#pragma once

#include <cstddef>
#include <functional>

// This header gives a compiler enough stack on a thread of the host's that has little.
namespace syclcache::os {

/// Returns about how many bytes are left on the caller's stack. Returns 0 if that is not the
/// thread's own, as in a fiber.
std::size_t stack_room();

/// Does the work on this thread, but on a new stack of the usual size for a process. It passes on
/// what the work throws, and throws std::bad_alloc if there is no memory for the stack.
void on_large_stack(const std::function<void()>& work);

} // namespace syclcache::os
