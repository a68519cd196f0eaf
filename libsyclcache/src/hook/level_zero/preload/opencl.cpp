#include "hook/level_zero/preload/opencl.hpp"

#include "hook/level_zero/preload/libc.hpp"
#include "hook/level_zero/preload/symbols.hpp"
#include "hook/names.hpp"
#include "os/system_calls.hpp"

#include <climits>

namespace syclcache::level_zero::preload {
namespace {

/// Returns a function of the copy of the layer that a loader with layers would open, or null. With
/// any other copy, a build could pass through the cache twice.
void* function_of_layer(const char* name) {
  // NOLINTBEGIN(bugprone-suspicious-stringview-data-usage): both are literals
  constexpr const char* variable = opencl_hook.variable.data();
  constexpr const char* file = opencl_hook.file.data();
  // NOLINTEND(bugprone-suspicious-stringview-data-usage)
  char path[PATH_MAX];
  std::size_t length = 0;
  for (const char* next = value_of(variable); next != nullptr && length < sizeof path; ++next) {
    if (*next != ':' && *next != '\0') {
      path[length++] = *next;
      continue;
    }
    path[length] = '\0';
    if (same(file_name_of(path), file)) {
      return open_for_good(path, name);
    }
    if (*next == '\0') {
      break;
    }
    length = 0;
  }
  return nullptr;
}

} // namespace

void* find_opencl_driver_entry(void* handle, const char* name) {
  void* found = next_dlsym()(handle, name);
  const os::PreservedErrno preserved;
  // A host that opens a loader looks up the same name. A library that is not found at all lies in
  // another namespace, where the layer cannot identify a driver.
  if (found == nullptr || is_in_library(found, "libOpenCL") || !is_in_library(found, "")) {
    return found;
  }
  // Intel's GPU driver looks the name up too, in another driver to which it may pass its calls.
  if (is_in_library_with(__builtin_return_address(0), "clIcdGetPlatformIDsKHR")) {
    return found;
  }
  using Wrap = void* (*)(void* function, const void* loader_code);
  const auto wrap = reinterpret_cast<Wrap>(function_of_layer("syclcache_opencl_wrap_driver"));
  return wrap != nullptr ? wrap(found, __builtin_return_address(0)) : found;
}

} // namespace syclcache::level_zero::preload
