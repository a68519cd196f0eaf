#include "hook/level_zero/preload/elf.hpp"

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

/// Returns the number that the library's dynamic section has under this tag, or 0.
std::size_t number_in(const link_map& library, Elf64_Sxword tag) {
  for (const Elf64_Dyn* item = library.l_ld; item != nullptr && item->d_tag != DT_NULL; ++item) {
    if (item->d_tag == tag) {
      return item->d_un.d_val;
    }
  }
  return 0;
}

/// Changes a reference. The dynamic linker may have made its page read-only.
void write_reference(const link_map& library, std::uintptr_t address, void* value) {
  constexpr std::uintptr_t page_size = 4096;
  const auto page_of = [](std::uintptr_t place) { return place - (place % page_size); };
  const auto* header = pointer_to<const Elf64_Ehdr*>(library.l_addr);
  const auto* segments = pointer_to<const Elf64_Phdr*>(library.l_addr + header->e_phoff);
  bool is_data = false;
  bool is_protected = false;
  for (const Elf64_Phdr* segment = segments; segment != segments + header->e_phnum; ++segment) {
    const std::uintptr_t start = library.l_addr + segment->p_vaddr;
    const std::uintptr_t end = start + segment->p_memsz;
    if (segment->p_type == PT_GNU_RELRO) {
      is_protected = address >= page_of(start) && address < page_of(end);
    } else if (segment->p_type == PT_LOAD && address >= start && address < end) {
      is_data = (segment->p_flags & PF_W) != 0;
    }
  }
  void* const page = pointer_to<void*>(page_of(address));
  if (!is_data || (is_protected && ::mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0)) {
    return;
  }
  *pointer_to<void* volatile*>(address) = value;
  if (is_protected) {
    ::mprotect(page, page_size, PROT_READ);
  }
}

void rebind_table(const link_map& library, Elf64_Sxword table_tag, Elf64_Sxword size_tag,
                  Rebinding choose) {
  const auto* symbols = table_of<Elf64_Sym>(library, DT_SYMTAB);
  const auto* names = table_of<char>(library, DT_STRTAB);
  const auto* references = table_of<Elf64_Rela>(library, table_tag);
  const std::size_t count = number_in(library, size_tag) / sizeof(Elf64_Rela);
  for (std::size_t index = 0; index < count; ++index) {
    const Elf64_Rela& reference = references[index];
    const auto type = ELF64_R_TYPE(reference.r_info);
    const Elf64_Sym& symbol = symbols[ELF64_R_SYM(reference.r_info)];
    if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT && type != R_X86_64_64) ||
        symbol.st_shndx != SHN_UNDEF) {
      continue;
    }
    const std::uintptr_t address = library.l_addr + reference.r_offset;
    void* const bound = *pointer_to<void**>(address);
    // A weak reference that has found nothing stays null.
    void* const wanted =
        bound != nullptr ? choose(library, names + symbol.st_name, bound) : nullptr;
    if (wanted != nullptr && wanted != bound) {
      write_reference(library, address, wanted);
    }
  }
}

} // namespace

void* function_in(const link_map& library, const char* name) {
  const auto* symbols = table_of<Elf64_Sym>(library, DT_SYMTAB);
  const auto* names = table_of<char>(library, DT_STRTAB);
  const IndexRange places = places_for(library, name);
  for (std::uint32_t index = places.first; index < places.end; ++index) {
    const Elf64_Sym& symbol = symbols[index];
    if (symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC &&
        same(names + symbol.st_name, name)) {
      return pointer_to<void*>(library.l_addr + symbol.st_value);
    }
  }
  return nullptr;
}

Dlsym libc_dlsym_among(const link_map* first) {
  for (const link_map* library = first; library != nullptr; library = library->l_next) {
    // Those who wrap dlsym, as we do, have no reason to define both of the others.
    void* found = function_in(*library, "dlsym");
    if (found != nullptr && function_in(*library, "dlerror") != nullptr &&
        function_in(*library, "dladdr") != nullptr) {
      return reinterpret_cast<Dlsym>(found);
    }
  }
  return nullptr;
}

bool imports(const link_map& library, const char* name) {
  const auto* symbols = table_of<Elf64_Sym>(library, DT_SYMTAB);
  const auto* names = table_of<char>(library, DT_STRTAB);
  const auto has_it = [&](IndexRange places) {
    for (std::uint32_t index = places.first; index < places.end; ++index) {
      if (symbols[index].st_shndx == SHN_UNDEF && same(names + symbols[index].st_name, name)) {
        return true;
      }
    }
    return false;
  };
  // Imports come before the symbols that are hashed, unless a program takes their address.
  const auto* table = table_of<std::uint32_t>(library, DT_GNU_HASH);
  return has_it({0, table != nullptr ? table[1] : 0}) || has_it(places_for(library, name));
}

void rebind(const link_map& library, Rebinding choose) {
  rebind_table(library, DT_RELA, DT_RELASZ, choose);
  rebind_table(library, DT_JMPREL, DT_PLTRELSZ, choose);
}

} // namespace syclcache::level_zero::preload
