#include "backend/driver_profile.hpp"
#include "backend/hook_bypass.hpp"
#include "hook/opencl/layer.hpp"

namespace syclcache::opencl::layer {
namespace {

/// Whether the linked library is taking this thread's builds through the cache itself.
bool* busy_flag() {
  static constinit thread_local bool busy = false;
  return &busy;
}

/// The layer's own entry points.
Dispatch intercepting{};

template <auto function>
void bypass_when_busy(Dispatch& table) {
  table.*function = [](auto... arguments) {
    if (!*busy_flag()) {
      return (intercepting.*function)(arguments...);
    }
    // The driver may keep a setting that it sees now, for the host's own builds too.
    notice_changed_settings();
    return (next.*function)(arguments...);
  };
}

} // namespace

// A program that is made so has no record, and the other entry points leave it alone anyway.
void allow_bypass(Dispatch& table) {
  intercepting = table;
  table.clGetExtensionFunctionAddressForPlatform = [](cl_platform_id platform, const char* name) {
    return name != nullptr && std::string_view(name) == opencl_busy_flag_name
               ? reinterpret_cast<void*>(busy_flag)
               : intercepting.clGetExtensionFunctionAddressForPlatform(platform, name);
  };
  bypass_when_busy<&Dispatch::clCreateProgramWithSource>(table);
  bypass_when_busy<&Dispatch::clCreateProgramWithIL>(table);
  bypass_when_busy<&Dispatch::clCreateProgramWithBinary>(table);
  bypass_when_busy<&Dispatch::clSetProgramSpecializationConstant>(table);
  bypass_when_busy<&Dispatch::clBuildProgram>(table);
  bypass_when_busy<&Dispatch::clCompileProgram>(table);
  bypass_when_busy<&Dispatch::clLinkProgram>(table);
}

} // namespace syclcache::opencl::layer
