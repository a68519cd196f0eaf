#include "precompile/native/helper/trial.hpp"

#include "os/library.hpp"
#include "precompile/native/helper/drivers.hpp"
#include "precompile/native/helper_protocol.hpp"

#include <dlfcn.h>

namespace syclcache {

void build_as_any_program(Api api, const std::string& hook,
                          const std::function<void(std::string_view, std::string_view)>& tell) {
  const bool is_opencl = api == Api::OpenCl;
  const auto find_loader = [is_opencl] {
    return os::library_named(is_opencl ? "libOpenCL" : "libze_loader");
  };
  std::vector<DeviceHandle> devices;
  try {
    devices = is_opencl ? opencl_devices() : level_zero_devices();
  } catch (const std::runtime_error&) {
    if (!find_loader()) {
      tell(trial_fact::lacks_loader, "yes");
    }
    throw;
  }
  if (const auto loader = find_loader()) {
    tell(trial_fact::loader, loader->path);
  }

  if (::dlopen(hook.c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr) {
    tell(trial_fact::was_loaded, "yes");
  } else if (::dlopen(hook.c_str(), RTLD_NOW) == nullptr) {
    // Loaders pass over such a file without a word.
    tell(trial_fact::load_error, ::dlerror());
  }

  if (!devices.empty()) {
    devices.front().build_plainly();
    tell(trial_fact::has_built, "yes");
  }
}

} // namespace syclcache
