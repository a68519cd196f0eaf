#pragma once

// Finding functions without going through our own dlsym. Nothing is remembered about a library,
// since the host may unload it, and no failure is left for dlerror to report.
namespace syclcache::level_zero::preload {

using Dlsym = void* (*)(void* handle, const char* name);

/// The dlsym that the host would have called: libc's, or that of a library preloaded after us.
Dlsym next_dlsym();

/// Null, with an error for dlerror, if no library after us in the global scope has the name. This
/// one does leave its failure.
void* next_definition(const char* name);

/// The function that the code at `caller` would have been bound to if we did not export the name.
void* displaced_function(const void* caller, const char* name);

/// A function of the library that holds `sibling`, or else of the loader.
void* find_beside(const void* sibling, const char* name);

bool is_in_loader(const void* address);
bool is_ours(const void* address);

/// A symbol of a library in our own folder, which is opened for good. Null if either is missing,
/// and under any other C library than glibc, for which the library was built.
void* open_beside_us(const char* file_name, const char* name);

} // namespace syclcache::level_zero::preload
