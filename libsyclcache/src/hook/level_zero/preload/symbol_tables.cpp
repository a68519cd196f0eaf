#include "hook/level_zero/preload/symbol_tables.hpp"

#include "hook/level_zero/preload/libc.hpp"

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

} // namespace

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

} // namespace syclcache::level_zero::preload
