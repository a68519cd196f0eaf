#pragma once

// Finds functions without going through our own dlsym. Nothing is remembered about a library, since
// the host may unload it, and no failure is left for dlerror to report.
//
// A library's constructor runs under the dynamic linker's lock, and may wait for a thread that
// creates a module. So where one loader has the function, it is found without dlopen and dlsym.
namespace syclcache::level_zero::preload {

using Dlsym = void* (*)(void* handle, const char* name);

/// Returns the dlsym that the host would have called: libc's, or that of a library preloaded after
/// us.
Dlsym next_dlsym();

/// Returns the next definition of the name in the global scope, or null. Unlike the other
/// functions, it leaves its failure for dlerror.
void* next_definition(const char* name);

/// Returns the function that the code at `caller` would have been bound to if we did not export the
/// name.
void* displaced_function(const void* caller, const char* name);

/// Returns a function of the library that holds `sibling`, or else of Level Zero's loader.
void* find_beside(const void* sibling, const char* name);

/// Returns whether this is the path of a Level Zero loader.
bool is_loader(const char* path);

bool is_in_loader(const void* address);
bool is_ours(const void* address);

/// Returns whether the address lies in a library of our own namespace whose file name starts so.
bool is_in_library(const void* address, const char* prefix);

/// Returns whether the address lies in a library that defines a function of this name.
bool is_in_library_with(const void* address, const char* name);

/// Opens a library for good, and returns one of its symbols. Returns null if either is missing, and
/// under any other C library than glibc, for which our libraries were built.
void* open_for_good(const char* path, const char* name);

/// Does the same for a library in our own folder.
void* open_beside_us(const char* file_name, const char* name);

} // namespace syclcache::level_zero::preload
