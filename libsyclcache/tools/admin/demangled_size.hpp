#pragma once

#include <cstddef>
#include <cstring>
#include <exception>

// The demangler that hands over its text piece by piece. Only the static libstdc++ has it, which
// all builds but those with a sanitizer use.
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
extern "C" [[gnu::weak]] int
__gcclibcxx_demangle_callback(const char* mangled, void (*take)(const char*, std::size_t, void*),
                              void* state);

namespace syclcache::admin {

/// A mangled name can refer to its own earlier parts, so that 300 bytes stand for terabytes.
inline bool demangles_out_of_proportion(const char* mangled) {
  constexpr std::size_t max_growth = 256;
  struct TooLong : std::exception {};
  // The demangler keeps everything on the stack, so nothing leaks if it is left halfway.
  const auto take = [](const char*, std::size_t size, void* state) {
    std::size_t& left = *static_cast<std::size_t*>(state);
    left -= size <= left ? size : throw TooLong();
  };
  std::size_t room = max_growth * std::strlen(mangled);
  try {
    if (__gcclibcxx_demangle_callback != nullptr) {
      __gcclibcxx_demangle_callback(mangled, take, &room);
    }
    return false;
  } catch (const TooLong&) {
    return true;
  }
}

} // namespace syclcache::admin
