#include "admin/kernel_names.hpp"

#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <memory>
#include <string_view>

#include <cxxabi.h>

// This form of the demangler hands over its text piece by piece. Only the static libstdc++ has it,
// which all builds use but those with a sanitizer.
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
extern "C" [[gnu::weak]] int
__gcclibcxx_demangle_callback(const char* mangled, void (*take)(const char*, std::size_t, void*),
                              void* state);

namespace syclcache::admin {
namespace {

/// Returns whether the demangled name would be far longer than the mangled one. A mangled name can
/// refer to its own earlier parts, so that 300 bytes stand for terabytes.
bool demangles_out_of_proportion(const char* mangled) {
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

/// The demangler keeps tables on the stack that grow with the name.
constexpr std::size_t max_mangled_size = 4096;

std::string without_nesting_below(std::string_view name, int deepest) {
  std::string kept;
  int depth = 0;
  for (const char letter : name) {
    if ((letter == '>' || letter == ')') && depth > 0) {
      kept += --depth == deepest && kept.back() != '(' ? "..." : "";
    }
    if (depth <= deepest) {
      kept += letter;
    }
    depth += letter == '<' || letter == '(' ? 1 : 0;
  }
  return kept;
}

} // namespace

std::string demangle_kernel(const std::string& name) {
  // Without the prefix, a kernel named "f" would pass for the type float.
  if (!name.starts_with("_Z") || name.size() > max_mangled_size ||
      demangles_out_of_proportion(name.c_str())) {
    return name;
  }
  const char* const mangled = name.c_str() + (name.starts_with("_ZTS") ? 4 : 0);
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr), std::free);
  return demangled ? demangled.get() : name;
}

std::string abbreviate_kernel(std::string name, std::size_t width) {
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  while (name.size() > width && name.find(anonymous) != std::string::npos) {
    name.erase(name.find(anonymous), anonymous.size());
  }
  for (int deepest = 3; deepest >= 0 && name.size() > width; --deepest) {
    name = without_nesting_below(name, deepest);
  }
  return name;
}

} // namespace syclcache::admin
