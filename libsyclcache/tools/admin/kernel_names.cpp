#include "admin/kernel_names.hpp"

#include "os/text.hpp"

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

/// Returns the name of the user's kernel, if this is the copy that DPC++ makes for a rounded range.
std::string without_wrapper(const std::string& name) {
  constexpr std::string_view named = "sycl::_V1::detail::__pf_kernel_wrapper<";
  // The arguments before the kernel are `item<N, true>, N, `.
  constexpr std::string_view unnamed = "sycl::_V1::detail::RoundedRangeKernel<";
  std::size_t start = name.starts_with(named) ? named.size() : std::string::npos;
  if (name.starts_with(unnamed)) {
    const std::size_t end_of_item = name.find('>');
    start = end_of_item == std::string::npos ? end_of_item : name.find(',', end_of_item + 2);
    start += start == std::string::npos ? 0 : 1;
  }
  return start < name.size() && name.ends_with('>')
             ? std::string(trim(std::string_view(name).substr(start, name.size() - 1 - start)))
             : name;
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
  if (name.size() > width) {
    name = without_wrapper(name);
  }
  while (name.size() > width && name.find(anonymous) != std::string::npos) {
    name.erase(name.find(anonymous), anonymous.size());
  }
  for (int deepest = 3; deepest >= 0 && name.size() > width; --deepest) {
    name = without_nesting_below(name, deepest);
  }
  if (const std::size_t first = name.find("::{lambda"), last = name.rfind("::");
      name.size() > width && first < last) {
    name.erase(first, last - first);
  }
  return name;
}

bool mentions(std::string_view text, std::string_view part) {
  return to_lower(text).find(to_lower(part)) != std::string::npos;
}

bool kernel_mentions(const std::string& kernel, std::string_view text) {
  return mentions(kernel, text) || mentions(demangle_kernel(kernel), text);
}

} // namespace syclcache::admin
