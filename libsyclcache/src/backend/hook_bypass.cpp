#include "backend/hook_bypass.hpp"

#include "os/library.hpp"

#include <utility>

#include <dlfcn.h>

namespace syclcache {
namespace {

/// By way of the file, because the OpenCL loader keeps a layer's symbols out of the global scope.
BusyFlag exported_by(std::string_view file, const char* symbol) {
  const auto hook = os::library_named(file);
  void* handle = hook ? ::dlopen(hook->path.c_str(), RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  return reinterpret_cast<BusyFlag>(handle != nullptr ? ::dlsym(handle, symbol) : nullptr);
}

} // namespace

BusyFlag find_busy_flag(Api api) {
  return api == Api::OpenCl
             ? exported_by("libsyclcache-opencl-layer", "syclcache_opencl_busy")
             : exported_by("libsyclcache-level-zero-preload", "syclcache_level_zero_busy");
}

HookBypass::HookBypass(BusyFlag flag)
    : flag_(flag != nullptr ? flag() : nullptr),
      was_set_(flag_ != nullptr && std::exchange(*flag_, true)) {}

HookBypass::~HookBypass() {
  if (flag_ != nullptr) {
    *flag_ = was_set_;
  }
}

} // namespace syclcache
