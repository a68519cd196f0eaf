#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdlib>

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

// This is all that the preload library takes from the C library. Every descendant of a program
// inherits it, whichever C library that one uses, and a dynamic linker ends the process if a
// preload lacks a library, a symbol or a version. So it is linked to nothing and its references are
// weak. Any other reference fails the link.

// Every C library has these.
#pragma weak __environ
#pragma weak __errno_location
#pragma weak calloc
#pragma weak dl_iterate_phdr
#pragma weak getcwd
#pragma weak mprotect

// It has these too, which a compiler may call unasked, as Clang does when it does not optimise.
asm(".weak memcpy, memmove, memset");

// Before glibc 2.34 these are in libdl, so they are null in a program that starts without it.
#pragma weak dlclose
#pragma weak dlerror
#pragma weak dlinfo
#pragma weak dlopen

// These are in libdl too, and musl lacks them.
#pragma weak dladdr1
#pragma weak dlvsym

// The dynamic linker's list of libraries is in the first under glibc, and behind the second under
// musl.
#pragma weak _r_debug
extern "C" [[gnu::weak, gnu::visibility("default")]] r_debug* _dl_debug_addr;

// The string functions are our own. Sanitizers replace those of the C library, and call dlsym
// before their replacements work.
namespace syclcache::level_zero::preload {

/// Whether the program runs under glibc. A compatibility library can give musl the functions of
/// glibc, but they do not behave the same.
inline bool runs_under_glibc() {
  return &_dl_debug_addr == nullptr;
}

inline std::size_t length_of(const char* text) {
  std::size_t length = 0;
  while (text[length] != '\0') {
    ++length;
  }
  return length;
}

/// Returns what follows the prefix, or null if the text does not start with it.
inline const char* after_prefix(const char* text, const char* prefix) {
  for (; *prefix != '\0'; ++text, ++prefix) {
    if (*text != *prefix) {
      return nullptr;
    }
  }
  return text;
}

inline bool same(const char* left, const char* right) {
  const char* rest = after_prefix(left, right);
  return rest != nullptr && *rest == '\0';
}

inline const char* file_name_of(const char* path) {
  const char* file_name = path + length_of(path);
  while (file_name != path && file_name[-1] != '/') {
    --file_name;
  }
  return file_name;
}

/// Returns the value of an environment variable, or null.
inline const char* value_of(const char* name) {
  for (char** variable = __environ; variable != nullptr && *variable != nullptr; ++variable) {
    if (const char* rest = after_prefix(*variable, name); rest != nullptr && *rest == '=') {
      return rest + 1;
    }
  }
  return nullptr;
}

/// Copies as much of the text as fits before `limit`, and returns the end of the copy, where it has
/// put a NUL.
inline char* copy_text(const char* text, char* place, const char* limit) {
  for (; *text != '\0' && place < limit; ++text, ++place) {
    *place = *text;
  }
  *place = '\0';
  return place;
}

} // namespace syclcache::level_zero::preload
