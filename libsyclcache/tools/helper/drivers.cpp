#include "helper/drivers.hpp"

#include "backend/backend.hpp"
#include "backend/level_zero/device.hpp"
#include "backend/opencl/device.hpp"
#include "worker/empty_kernel.hpp"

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

void build_empty_kernel(const opencl::Dispatch& cl, cl_context context) {
  const char* source = "kernel void k() {}";
  cl_int code = CL_SUCCESS;
  cl_program program = cl.clCreateProgramWithSource(context, 1, &source, nullptr, &code);
  if (code == CL_SUCCESS) {
    code = cl.clBuildProgram(program, 0, nullptr, "", nullptr, nullptr);
  }
  if (code != CL_SUCCESS) {
    throw opencl::DriverError("building an empty kernel", code);
  }
}

void build_empty_kernel(decltype(&zeModuleCreate) create, ze_context_handle_t context,
                        ze_device_handle_t device) {
  const std::string words = empty_kernel_in_spirv();
  const ze_module_desc_t descriptor{.stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
                                    .format = ZE_MODULE_FORMAT_IL_SPIRV,
                                    .inputSize = words.size(),
                                    .pInputModule =
                                        reinterpret_cast<const std::uint8_t*>(words.data()),
                                    .pBuildFlags = ""};
  ze_module_handle_t module = nullptr;
  level_zero::check(create(context, device, &descriptor, &module, nullptr),
                    "building an empty kernel");
}

std::vector<DeviceHandle> opencl_devices() {
  const Loader loader("OpenCL", "an OpenCL loader (Debian's ocl-icd-libopencl1)");
  opencl::Dispatch cl{};
  loader.need(cl.clGetPlatformIDs, "clGetPlatformIDs");
  loader.need(cl.clGetPlatformInfo, "clGetPlatformInfo");
  loader.need(cl.clGetDeviceIDs, "clGetDeviceIDs");
  loader.need(cl.clGetDeviceInfo, "clGetDeviceInfo");
  loader.need(cl.clCreateContext, "clCreateContext");
  loader.need(cl.clCreateProgramWithSource, "clCreateProgramWithSource");
  loader.need(cl.clBuildProgram, "clBuildProgram");

  std::vector<DeviceHandle> handles;
  for (cl_platform_id platform : opencl_list<cl_platform_id>(cl.clGetPlatformIDs)) {
    for (cl_device_id device :
         opencl_list<cl_device_id>(cl.clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL)) {
      const auto new_context = [cl, platform, device] {
        const cl_context_properties properties[] = {
            CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform), 0};
        cl_int code = CL_SUCCESS;
        cl_context context = cl.clCreateContext(properties, 1, &device, nullptr, nullptr, &code);
        if (code != CL_SUCCESS) {
          throw opencl::DriverError("creating a context", code);
        }
        return context;
      };
      handles.push_back({[cl, device] { return opencl::profile_of(cl, device); },
                         [new_context] { return make_opencl_backend(new_context(), {}); },
                         [cl, new_context] { build_empty_kernel(cl, new_context()); }});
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
  decltype(&zeModuleCreate) create_module = nullptr;
  loader.need(start, "zeInit");
  loader.need(create_module, "zeModuleCreate");
  loader.need(create_context, "zeContextCreate");

  std::vector<DeviceHandle> handles;
  // This is how the loader says that it has found no driver with a device.
  if (start(ZE_INIT_FLAG_GPU_ONLY) != ZE_RESULT_SUCCESS) {
    return handles;
  }
  for (ze_driver_handle_t driver : level_zero::list<ze_driver_handle_t>(ze.get_drivers)) {
    for (ze_device_handle_t device : level_zero::list<ze_device_handle_t>(ze.get_devices, driver)) {
      const auto new_context = [create_context, driver] {
        const ze_context_desc_t descriptor{.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC};
        ze_context_handle_t context = nullptr;
        level_zero::check(create_context(driver, &descriptor, &context), "creating a context");
        return context;
      };
      const auto profile = [ze, device] {
        DeviceProfile found = level_zero::profile_of(ze, device);
        found.identity.api = Api::LevelZero;
        return found;
      };
      handles.push_back({profile, [=] { return make_level_zero_backend(new_context(), {device}); },
                         [=] { build_empty_kernel(create_module, new_context(), device); }});
    }
  }
  return handles;
}

} // namespace

const ApiTable<std::vector<DeviceHandle> (*)()> device_finders{opencl_devices, level_zero_devices};

} // namespace syclcache
