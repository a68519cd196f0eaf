#include "hook/level_zero/preload/symbols.hpp"

#include "hook/level_zero/preload/libc.hpp"

#include <atomic>
#include <climits>
#include <cstdint>

namespace syclcache::level_zero::preload {

namespace {

template <class Type>
Type pointer_to(std::uintptr_t address) {
  return reinterpret_cast<Type>(address); // NOLINT(performance-no-int-to-ptr): ELF has only numbers
}

/// Returns the table that the library's dynamic section lists under this tag, or null.
template <class Item>
const Item* table_of(const link_map& library, Elf64_Sxword tag) {
  const auto distance = [&library](std::uintptr_t address) {
    const auto section = reinterpret_cast<std::uintptr_t>(library.l_ld);
    return address > section ? address - section : section - address;
  };
  for (const Elf64_Dyn* item = library.l_ld; item != nullptr && item->d_tag != DT_NULL; ++item) {
    if (item->d_tag == tag) {
      // Some dynamic linkers add the library's address to these values, and others do not. The
      // table is near the section either way.
      const std::uintptr_t given = item->d_un.d_ptr;
      const std::uintptr_t moved = given + library.l_addr;
      return pointer_to<const Item*>(distance(given) < distance(moved) ? given : moved);
    }
  }
  return nullptr;
}

struct IndexRange {
  std::uint32_t first = 0;
  std::uint32_t end = 0;
};

/// Returns the part of the symbol table in which the name can be.
IndexRange places_for(const link_map& library, const char* name) {
  const auto* table = table_of<std::uint32_t>(library, DT_GNU_HASH);
  if (table == nullptr) {
    // The second word of the older kind of table is the number of symbols.
    table = table_of<std::uint32_t>(library, DT_HASH);
    return {0, table != nullptr ? table[1] : 0};
  }
  // Four words give the sizes. Then come a filter of 64-bit words, the buckets and their chains.
  const std::uint32_t bucket_count = table[0];
  const std::uint32_t first_hashed = table[1];
  const std::uint32_t* buckets = table + 4 + std::size_t{2} * table[2];
  const std::uint32_t* chains = buckets + bucket_count;
  std::uint32_t hash = 5381;
  for (; *name != '\0'; ++name) {
    hash = hash * 33 + static_cast<unsigned char>(*name);
  }
  const std::uint32_t first = bucket_count != 0 ? buckets[hash % bucket_count] : 0;
  if (first == 0) {
    return {0, 0};
  }
  std::uint32_t last = first;
  while ((chains[last - first_hashed] & 1) == 0) {
    ++last;
  }
  return {first, last + 1};
}

/// Returns the address of a function that the library itself defines, or 0.
std::uintptr_t function_in(const link_map& library, const char* name) {
  const auto* symbols = table_of<Elf64_Sym>(library, DT_SYMTAB);
  const auto* names = table_of<char>(library, DT_STRTAB);
  const IndexRange places = places_for(library, name);
  for (std::uint32_t index = places.first; index < places.end; ++index) {
    const Elf64_Sym& symbol = symbols[index];
    if (symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC &&
        same(names + symbol.st_name, name)) {
      return library.l_addr + symbol.st_value;
    }
  }
  return 0;
}

/// Finds the C library's dlsym by reading the symbol tables of the loaded libraries, for processes
/// in which there is no dlvsym to ask. It calls no function. Returns null if there is none.
Dlsym dlsym_from_symbol_tables() {
  const r_debug* linker = runs_under_glibc() ? &_r_debug : _dl_debug_addr;
  for (const link_map* library = linker != nullptr ? linker->r_map : nullptr; library != nullptr;
       library = library->l_next) {
    // Those who wrap dlsym, as we do, have no reason to define both of the others.
    const std::uintptr_t found = function_in(*library, "dlsym");
    if (found != 0 && function_in(*library, "dlerror") != 0 &&
        function_in(*library, "dladdr") != 0) {
      return pointer_to<Dlsym>(found);
    }
  }
  return nullptr;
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

/// Python wheels carry copies with a hash in the name.
bool is_loader(const char* path) {
  return after_prefix(file_name_of(path), "libze_loader") != nullptr;
}

/// Searches a loaded library and those that it needs.
void* definition_in(const char* path, const char* name) {
  if (path == nullptr || *path == '\0' || !has_libdl()) {
    return nullptr;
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

bool is_in_loader(const void* address) {
  const char* path = library_containing(address);
  return path != nullptr && is_loader(path);
}

bool is_in_library(const void* address, const char* prefix) {
  const char* path = library_containing(address);
  return path != nullptr && after_prefix(file_name_of(path), prefix) != nullptr;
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
