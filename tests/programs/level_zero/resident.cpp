// DPC++'s second Level Zero adapter makes memory resident when it creates a context, which the
// simulated GPU cannot do. Preloaded, this says that it worked.
#include <level_zero/ze_api.h>

#include <dlfcn.h>

namespace {

ze_result_t succeed(ze_context_handle_t, ze_device_handle_t, void*, size_t) {
  return ZE_RESULT_SUCCESS;
}

/// TSan calls dlsym as it starts, before its strcmp and its guards for statics work.
bool is_wanted(const char* name) {
  const char* wanted = "zeContextMakeMemoryResident";
  for (; *name == *wanted && *name != '\0'; ++name) {
    ++wanted;
  }
  return *name == *wanted;
}

} // namespace

[[gnu::visibility("default")]] void* dlsym(void* handle, const char* name) noexcept {
  using Dlsym = void* (*)(void*, const char*) noexcept;
  const auto libcs = reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5"));
  const auto next = reinterpret_cast<Dlsym>(libcs(RTLD_NEXT, "dlsym"));
  return is_wanted(name) ? reinterpret_cast<void*>(succeed) : next(handle, name);
}
