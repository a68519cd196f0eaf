#pragma once

#include "hook/level_zero/preload/libc.hpp"
#include "hook/level_zero/preload/symbols.hpp"

#include <link.h>

// Reads and changes the tables of loaded libraries, without asking the dynamic linker.
namespace syclcache::level_zero::preload {

/// Calls `work` while no library can join or leave a list, with the number of those that have ever
/// been loaded.
template <class Work>
void with_fixed_lists(Work work) {
  ::dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* context) {
        (*static_cast<Work*>(context))(library->dlpi_adds);
        return 1;
      },
      &work);
}

/// Returns a function that the library itself defines, or null.
void* function_in(const link_map& library, const char* name);

/// Returns the C library's dlsym in the list of libraries that starts here, or null.
Dlsym libc_dlsym_among(const link_map* first);

/// Returns whether the library uses a symbol of this name that it does not define.
bool imports(const link_map& library, const char* name);

/// Returns what a library's reference to a function is to lead to, or null to leave it. `bound` is
/// its present value, which leads into the library itself until a lazy reference is first used.
using Rebinding = void* (*)(const link_map& library, const char* name, void* bound);

/// Changes the library's references to the functions that it imports. The dynamic linker must have
/// relocated it.
void rebind(const link_map& library, Rebinding choose);

} // namespace syclcache::level_zero::preload
