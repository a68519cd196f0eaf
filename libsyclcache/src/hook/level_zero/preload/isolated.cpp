#include "hook/level_zero/preload/isolated.hpp"

#include "hook/level_zero/preload/calls.hpp"
#include "hook/level_zero/preload/elf.hpp"
#include "hook/level_zero/preload/libc.hpp"
#include "os/system_calls.hpp"

#include <atomic>
#include <iterator>

namespace syclcache::level_zero::preload {
namespace {

/// Returns the first library of this one's namespace.
const link_map* first_beside(const link_map* library) {
  while (library->l_prev != nullptr) {
    library = library->l_prev;
  }
  return library;
}

/// Returns the dlsym of the C library in this one's namespace, which has its own errors.
Dlsym dlsym_beside(const link_map* library) {
  Dlsym found = nullptr;
  with_fixed_lists([&](auto) { found = libc_dlsym_among(first_beside(library)); });
  return found != nullptr ? found : next_dlsym();
}

void* rebind_in_own_namespace(const link_map& library, const char* name, void* bound) {
  if (!same(name, "dlsym")) {
    return nullptr;
  }
  if (bound == reinterpret_cast<void*>(libc_dlsym_among(first_beside(&library)))) {
    // The loader may have its drivers' functions already.
    note_unwrapped_function();
  }
  // A loader that has started the driver unseen must not make it seem to start later.
  return driver_start() != nullptr ? reinterpret_cast<void*>(&::dlsym) : nullptr;
}

void* rebind_in_other_namespace(const link_map& library, const char* name, void* /*bound*/) {
  if (same(name, "dlsym")) {
    return reinterpret_cast<void*>(syclcache_isolated_dlsym);
  }
  // A constructor may have started the loader, which then has its drivers' functions already.
  for (const link_map* other = is_intercepted(name) ? first_beside(&library) : nullptr;
       other != nullptr; other = other->l_next) {
    if (void* function = function_in(*other, name)) {
      return isolated_wrapper(name, function);
    }
  }
  return nullptr;
}

/// Returns whether the library's dlsym is not ours. Call it only with fixed lists.
bool has_other_dlsym(const link_map& library) {
  static constinit bool is_other = false;
  is_other = false;
  rebind(library, [](const link_map&, const char* name, void* bound) -> void* {
    is_other |= same(name, "dlsym") && bound != reinterpret_cast<void*>(&::dlsym);
    return nullptr;
  });
  return is_other;
}

void rebind_all_beside(const link_map* member) {
  const link_map* first = first_beside(member);
  if (first != _r_debug.r_map) {
    note_unwrapped_function();
  }
  for (const link_map* library = first; library != nullptr; library = library->l_next) {
    if (first != _r_debug.r_map) {
      rebind(*library, rebind_in_other_namespace);
    } else if (is_loader(library->l_name)) {
      rebind(*library, rebind_in_own_namespace);
    }
  }
}

/// The number of libraries that had ever been loaded when each namespace was last followed.
constinit std::atomic<unsigned long long> followed_at[16]{};

/// The same for the last search for users of dlmopen.
constinit std::atomic<unsigned long long> searched_at = 0;

void* find_in_isolated_library(void* handle, const char* name) {
  void* found = dlsym_beside(static_cast<const link_map*>(handle))(handle, name);
  void* wrapper = isolated_wrapper(name, found);
  return wrapper != nullptr ? wrapper : found;
}

} // namespace

void look_for_isolated_loaders() {
  bool has_stray_loader = false;
  with_fixed_lists([&](unsigned long long loaded) {
    for (const link_map* library = searched_at != loaded ? _r_debug.r_map : nullptr;
         library != nullptr; library = library->l_next) {
      if (imports(*library, "dlmopen")) {
        note_unwrapped_function();
      }
      has_stray_loader |= is_loader(library->l_name) && has_other_dlsym(*library);
    }
    searched_at = loaded;
  });
  // This takes the dynamic linker's lock, which ordinary programs are spared: see symbols.hpp.
  if (has_stray_loader) {
    follow_isolated_loaders(_r_debug.r_map);
  }
}

void follow_isolated_loaders(void* handle) {
  Lmid_t space = 0;
  if (::dlinfo(handle, RTLD_DI_LMID, &space) != 0 ||
      static_cast<std::size_t>(space) >= std::size(followed_at)) {
    return;
  }
  std::atomic<unsigned long long>& followed = followed_at[space];
  for (unsigned long long relocated = 0; true;) {
    unsigned long long loaded = 0;
    with_fixed_lists([&](unsigned long long now) {
      loaded = now;
      if (loaded == relocated && loaded != followed) {
        rebind_all_beside(static_cast<const link_map*>(handle));
        followed = loaded;
      }
    });
    if (loaded <= followed) {
      return;
    }
    // Another thread may be relocating a library that is listed. This call waits until it is done.
    Dl_info unused;
    void* ourselves = nullptr;
    ::dladdr1(&searched_at, &unused, &ourselves, RTLD_DL_LINKMAP);
    relocated = loaded;
  }
}

/// The function that is to take this call of syclcache_isolated_dlsym.
extern "C" [[gnu::used]] Dlsym syclcache_route_isolated_dlsym(void* handle, const char* name,
                                                              const void* caller) {
  const os::PreservedErrno preserved;
  if (handle != RTLD_DEFAULT && handle != RTLD_NEXT) {
    follow_isolated_loaders(handle);
    return is_intercepted(name) ? find_in_isolated_library
                                : dlsym_beside(static_cast<const link_map*>(handle));
  }
  Dl_info unused;
  void* library = nullptr;
  if (::dladdr1(caller, &unused, &library, RTLD_DL_LINKMAP) == 0) {
    return next_dlsym();
  }
  follow_isolated_loaders(library);
  return dlsym_beside(static_cast<const link_map*>(library));
}

} // namespace syclcache::level_zero::preload
