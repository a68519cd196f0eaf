#include "precompile/native/helper/drivers.hpp"

#include "backend/backends.hpp"
#include "backend/level_zero/device.hpp"
#include "backend/loader.hpp"
#include "backend/opencl/device.hpp"

namespace syclcache {
namespace {

/// Takes clGetPlatformIDs or clGetDeviceIDs, and its arguments up to the count.
template <class Handle, class Function, class... Arguments>
std::vector<Handle> opencl_list(Function function, Arguments... arguments) {
  cl_uint count = 0;
  if (function(arguments..., 0, nullptr, &count) != CL_SUCCESS || count == 0) {
    return {};
  }
  std::vector<Handle> handles(count);
  return function(arguments..., count, handles.data(), nullptr) == CL_SUCCESS
             ? handles
             : std::vector<Handle>();
}

} // namespace

std::vector<DeviceHandle> opencl_devices() {
  const Loader loader("OpenCL", "an OpenCL loader (Debian's ocl-icd-libopencl1)");
  opencl::Dispatch cl{};
  loader.need(cl.clGetPlatformIDs, "clGetPlatformIDs");
  loader.need(cl.clGetPlatformInfo, "clGetPlatformInfo");
  loader.need(cl.clGetDeviceIDs, "clGetDeviceIDs");
  loader.need(cl.clGetDeviceInfo, "clGetDeviceInfo");
  loader.need(cl.clCreateContext, "clCreateContext");

  std::vector<DeviceHandle> handles;
  for (cl_platform_id platform : opencl_list<cl_platform_id>(cl.clGetPlatformIDs)) {
    for (cl_device_id device :
         opencl_list<cl_device_id>(cl.clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL)) {
      const auto open = [cl, platform, device] {
        const cl_context_properties properties[] = {
            CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform), 0};
        cl_int code = CL_SUCCESS;
        cl_context context = cl.clCreateContext(properties, 1, &device, nullptr, nullptr, &code);
        if (code != CL_SUCCESS) {
          throw opencl::DriverError("creating a context", code);
        }
        return make_opencl_backend(context, {});
      };
      handles.push_back({[cl, device] { return opencl::facts_of(cl, device).profile; }, open});
    }
  }
  return handles;
}

std::vector<DeviceHandle> level_zero_devices() {
  const Loader loader("ze_loader", "the Level Zero loader (Debian's libze1)");
  const level_zero::Functions ze =
      level_zero::find_functions([&](const char* name) { return loader.find(name); });
  decltype(&zeInit) start = nullptr;
  decltype(&zeContextCreate) create_context = nullptr;
  loader.need(start, "zeInit");
  loader.need(create_context, "zeContextCreate");

  std::vector<DeviceHandle> handles;
  // This is how the loader says that it has found no driver with a device.
  if (start(ZE_INIT_FLAG_GPU_ONLY) != ZE_RESULT_SUCCESS) {
    return handles;
  }
  for (ze_driver_handle_t driver : level_zero::list<ze_driver_handle_t>(ze.get_drivers)) {
    for (ze_device_handle_t device : level_zero::list<ze_device_handle_t>(ze.get_devices, driver)) {
      const auto open = [create_context, driver, device] {
        const ze_context_desc_t descriptor{.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC};
        ze_context_handle_t context = nullptr;
        level_zero::check(create_context(driver, &descriptor, &context), "creating a context");
        return make_level_zero_backend(context, {device});
      };
      const auto profile = [ze, device] {
        DeviceProfile found = level_zero::profile_of(ze, device);
        found.identity.api = Api::LevelZero;
        return found;
      };
      handles.push_back({profile, open});
    }
  }
  return handles;
}

} // namespace syclcache
