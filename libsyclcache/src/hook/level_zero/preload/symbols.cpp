#include "hook/level_zero/preload/symbols.hpp"

#include "hook/level_zero/preload/elf.hpp"
#include "hook/level_zero/preload/libc.hpp"

#include <atomic>
#include <climits>
#include <cstdint>

namespace syclcache::level_zero::preload {

namespace {

/// Finds the C library's dlsym for processes in which there is no dlvsym to ask. It calls no
/// function of another library. Returns null if there is none.
Dlsym dlsym_from_symbol_tables() {
  const r_debug* linker = runs_under_glibc() ? &_r_debug : _dl_debug_addr;
  return libc_dlsym_among(linker != nullptr ? linker->r_map : nullptr);
}

constinit std::atomic<Dlsym> known_libc_dlsym = nullptr;
constinit std::atomic<Dlsym> known_next_dlsym = nullptr;

/// A program that starts without libdl, under a glibc that has one, cannot open Level Zero's
/// loader. But glibc may open a module for it that brings libdl along and calls dlsym.
bool has_libdl() {
  return ::dlerror != nullptr;
}

/// Returns the C library's own dlsym. The process must have libdl.
Dlsym libc_dlsym() {
  if (known_libc_dlsym == nullptr) {
    // Every x86-64 glibc has this version, and no wrapper does.
    known_libc_dlsym = runs_under_glibc() && ::dlvsym != nullptr
                           ? reinterpret_cast<Dlsym>(::dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5"))
                           : dlsym_from_symbol_tables();
  }
  return known_libc_dlsym;
}

void* quietly(void* result) {
  if (result == nullptr && has_libdl()) {
    ::dlerror();
  }
  return result;
}

/// The path of the first library that matches: empty for the program, and null if there is none.
/// Unlike dladdr, it reads no symbol table, which takes milliseconds in a large library.
template <class Matches>
const char* find_library(Matches matches) {
  struct Search {
    Matches matches;
    const char* path;
  } search{matches, nullptr};
  ::dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* context) {
        auto& state = *static_cast<Search*>(context);
        state.path = state.matches(*library) ? library->dlpi_name : nullptr;
        return state.path != nullptr ? 1 : 0;
      },
      &search);
  return search.path;
}

const char* library_containing(const void* address) {
  return find_library([address](const dl_phdr_info& library) {
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) - library.dlpi_addr;
    for (int index = 0; index < library.dlpi_phnum; ++index) {
      const auto& segment = library.dlpi_phdr[index];
      if (segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz) {
        return true;
      }
    }
    return false;
  });
}

/// Visits each library of the program's namespace in the order of loading, but only under glibc.
template <class Visit>
void for_each_library(Visit visit) {
  with_fixed_lists([&](auto) {
    for (const link_map* library = runs_under_glibc() ? _r_debug.r_map : nullptr;
         library != nullptr; library = library->l_next) {
      visit(*library);
    }
  });
}

/// Returns a loader's function if no scope can lead to another, and otherwise null. The drivers and
/// layers that a loader has opened export the same names, but for that loader alone.
void* only_definition(const char* name) {
  void* found = nullptr;
  bool has_rival = false;
  for_each_library([&](const link_map& library) {
    void* function = function_in(library, name);
    if (function == nullptr) {
      return;
    }
    if (is_loader(library.l_name)) {
      has_rival |= found != nullptr;
      found = function;
    } else if (found == nullptr ||
               after_prefix(file_name_of(library.l_name), "libze_") == nullptr) {
      has_rival |= !is_ours(function);
    }
  });
  return has_rival ? nullptr : found;
}

/// Returns a function that a library itself defines, or null. `path` comes from find_library().
void* own_function_of(const char* path, const char* name) {
  void* function = nullptr;
  for_each_library([&](const link_map& library) {
    function = library.l_name == path ? function_in(library, name) : function;
  });
  return function;
}

/// Searches a loaded library and those that it needs.
void* definition_in(const char* path, const char* name) {
  if (path == nullptr || *path == '\0' || !has_libdl()) {
    return nullptr;
  }
  if (void* own = own_function_of(path, name); own != nullptr && !is_ours(own)) {
    return own;
  }
  void* library = quietly(::dlopen(path, RTLD_LAZY | RTLD_NOLOAD));
  if (library == nullptr) {
    return nullptr;
  }
  void* definition = quietly(libc_dlsym()(library, name));
  ::dlclose(library);
  return is_ours(definition) ? nullptr : definition;
}

void* definition_in_any_loader(const char* name) {
  return definition_in(
      find_library([](const dl_phdr_info& library) { return is_loader(library.dlpi_name); }), name);
}

} // namespace

Dlsym next_dlsym() {
  if (!has_libdl()) {
    // It is not remembered, since it may be unloaded together with the module that brought it.
    return dlsym_from_symbol_tables();
  }
  if (known_next_dlsym == nullptr) {
    known_next_dlsym = reinterpret_cast<Dlsym>(next_definition("dlsym"));
  }
  return known_next_dlsym;
}

void* next_definition(const char* name) {
  // The search starts after whoever dlsym returns to, so this must not become a tail call.
  void* volatile definition = has_libdl() ? libc_dlsym()(RTLD_NEXT, name) : nullptr;
  return definition;
}

void* displaced_function(const void* caller, const char* name) {
  if (void* only = only_definition(name)) {
    return only;
  }
  if (void* global = quietly(next_definition(name))) {
    return global;
  }
  // A plug-in that was opened with RTLD_LOCAL has a scope of its own. The return address does not
  // lead there if the plug-in made a tail call, or counts on another library's dependencies.
  return find_beside(caller, name);
}

void* find_beside(const void* sibling, const char* name) {
  void* definition = definition_in(library_containing(sibling), name);
  return definition != nullptr ? definition : definition_in_any_loader(name);
}

bool is_loader(const char* path) {
  // Python wheels carry copies with a hash in the name.
  return after_prefix(file_name_of(path), "libze_loader") != nullptr;
}

bool is_in_loader(const void* address) {
  const char* path = library_containing(address);
  return path != nullptr && is_loader(path);
}

bool is_in_library(const void* address, const char* prefix) {
  const char* path = library_containing(address);
  return path != nullptr && after_prefix(file_name_of(path), prefix) != nullptr;
}

bool is_in_library_with(const void* address, const char* name) {
  return own_function_of(library_containing(address), name) != nullptr;
}

bool is_ours(const void* address) {
  return library_containing(address) == library_containing(&known_libc_dlsym);
}

void* open_for_good(const char* path, const char* name) {
  if (!runs_under_glibc() || !has_libdl()) {
    return nullptr;
  }
  void* library = quietly(::dlopen(path, RTLD_NOW | RTLD_LOCAL));
  return library != nullptr ? quietly(libc_dlsym()(library, name)) : nullptr;
}

void* open_beside_us(const char* file_name, const char* name) {
  if (!runs_under_glibc() || ::dladdr1 == nullptr) {
    return nullptr;
  }
  Dl_info unused;
  void* ourselves = nullptr;
  char path[PATH_MAX + NAME_MAX + 1];
  // The origin is absolute even if LD_PRELOAD is not, and the host may have changed its folder.
  if (::dladdr1(&known_libc_dlsym, &unused, &ourselves, RTLD_DL_LINKMAP) == 0 ||
      ::dlinfo(ourselves, RTLD_DI_ORIGIN, path) != 0) {
    return quietly(nullptr);
  }
  const char* const limit = path + sizeof path - 1;
  copy_text(file_name, copy_text("/", path + length_of(path), limit), limit);
  return open_for_good(path, name);
}

} // namespace syclcache::level_zero::preload
