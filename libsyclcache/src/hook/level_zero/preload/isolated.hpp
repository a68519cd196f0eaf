#pragma once

#include "hook/level_zero/preload/symbols.hpp"

// A program may hand a deferred module, whose handle is our own, to a second Level Zero loader that
// knows nothing of us. Nothing is preloaded into a namespace that dlmopen makes, and a loader that
// is opened with RTLD_DEEPBIND prefers the C library's dlsym. Two things prevent a crash there:
//
// - No module is deferred once the program shows that it may have such a loader.
// - For the modules that were deferred before, the new libraries' references to dlsym and to Level
//   Zero are changed to lead to us. That is done at the next call of dlsym, without which the
//   program cannot call them.
namespace syclcache::level_zero::preload {

/// Calls note_unwrapped_function() if a library uses dlmopen, or a loader has passed our dlsym by.
void look_for_isolated_loaders();

/// Changes the references of the libraries that have been loaded into the handle's namespace.
void follow_isolated_loaders(void* handle);

/// Returns the wrapper for a function of Level Zero in another namespace, or null if it needs none.
/// Modules that are created there are not cached. opened.cpp defines this, and the next.
void* isolated_wrapper(const char* name, void* function);

/// Returns whether the hook takes over any function of this name.
bool is_intercepted(const char* name);

} // namespace syclcache::level_zero::preload

/// Takes the place of dlsym in another namespace.
extern "C" [[gnu::visibility("hidden")]] void* syclcache_isolated_dlsym(void* handle,
                                                                        const char* name);
