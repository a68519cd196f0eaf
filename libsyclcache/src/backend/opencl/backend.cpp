#include "backend/backends.hpp"
#include "backend/failure.hpp"
#include "backend/hook_bypass.hpp"
#include "backend/loader.hpp"
#include "backend/opencl/capabilities.hpp"
#include "backend/opencl/device.hpp"
#include "backend/opencl/maker.hpp"
#include "intel/zebin.hpp"
#include "os/cancellation.hpp"

#include <algorithm>
#include <numeric>

namespace syclcache::opencl {
namespace {

Dispatch load_functions() {
  const Loader loader("OpenCL", "an OpenCL loader (Debian's ocl-icd-libopencl1)");
  Dispatch cl{};
#define SYCLCACHE_NEED(name) loader.need(cl.name, #name)
  SYCLCACHE_NEED(clGetPlatformInfo);
  SYCLCACHE_NEED(clGetExtensionFunctionAddressForPlatform);
  SYCLCACHE_NEED(clGetDeviceInfo);
  SYCLCACHE_NEED(clGetContextInfo);
  SYCLCACHE_NEED(clRetainContext);
  SYCLCACHE_NEED(clReleaseContext);
  SYCLCACHE_NEED(clCreateProgramWithSource);
  SYCLCACHE_NEED(clCreateProgramWithIL);
  SYCLCACHE_NEED(clCreateProgramWithBinary);
  SYCLCACHE_NEED(clSetProgramSpecializationConstant);
  SYCLCACHE_NEED(clBuildProgram);
  SYCLCACHE_NEED(clCompileProgram);
  SYCLCACHE_NEED(clLinkProgram);
  SYCLCACHE_NEED(clGetProgramInfo);
  SYCLCACHE_NEED(clGetProgramBuildInfo);
  SYCLCACHE_NEED(clRetainProgram);
  SYCLCACHE_NEED(clReleaseProgram);
  SYCLCACHE_NEED(clCreateKernel);
  SYCLCACHE_NEED(clCreateKernelsInProgram);
  SYCLCACHE_NEED(clGetKernelInfo);
  SYCLCACHE_NEED(clGetKernelArgInfo);
  SYCLCACHE_NEED(clGetKernelWorkGroupInfo);
  SYCLCACHE_NEED(clSetKernelArg);
  SYCLCACHE_NEED(clReleaseKernel);
#undef SYCLCACHE_NEED
  return cl;
}

const Dispatch& functions() {
  static const Dispatch cl = load_functions();
  return cl;
}

/// What a driver holds for a program beside its code. These are the growth of a process for each
/// program of one line, rounded up: a driver for CPUs keeps a part of its compiler with each.
std::uint64_t overhead_of(DriverFamily family, bool is_from_binary) {
  if (family == DriverFamily::IntelGpu) {
    return 32 << 10;
  }
  return family == DriverFamily::IntelCpu && !is_from_binary ? 2 << 20 : 640 << 10;
}

class OpenClKernel final : public DriverKernel {
public:
  OpenClKernel(cl_program program, const std::string& name) : name_(name) {
    cl_int code = CL_SUCCESS;
    handle_.reset(functions().clCreateKernel(program, name.c_str(), &code));
    if (code == CL_INVALID_KERNEL_NAME) {
      throw missing_kernel(name, code);
    }
    if (code != CL_SUCCESS) {
      throw failure(errc::driver_failed, concat("creating the kernel '", printable(name), '\''),
                    code);
    }
  }

  void* handle() const override { return handle_.get(); }

  void set_argument(std::uint32_t index, std::size_t size, const void* value) override {
    if (const cl_int code = functions().clSetKernelArg(handle_.get(), index, size, value)) {
      throw failure(errc::invalid_argument, setting_argument(index, name_), code);
    }
  }

private:
  std::string name_;
  std::unique_ptr<_cl_kernel, cl_int (*)(cl_kernel)> handle_{nullptr, functions().clReleaseKernel};
};

class OpenClProgram final : public DriverProgram {
public:
  OpenClProgram(MadeProgram made, cl_device_id device, std::uint64_t size)
      : made_(std::move(made)), device_(device), size_(size) {}

  void* handle() const override { return made_.program.get(); }
  const std::string& log() const override { return made_.log; }
  std::uint64_t size() const override { return size_; }

  std::vector<std::string> kernel_names() const override {
    cl_program program = made_.program.get();
    std::vector<std::string> names = read_kernel_names(functions(), program);
    // Intel's GPU driver answers for the context's first device, whichever it has built for.
    if (names.empty() && facts_of(functions(), device_).family == DriverFamily::IntelGpu) {
      try {
        return native_kernel_names(read_binary(functions(), program, device_, {device_}).view());
      } catch (const std::runtime_error& trouble) {
        throw error(errc::driver_failed, trouble.what());
      }
    }
    return names;
  }

  std::unique_ptr<DriverKernel> create_kernel(const std::string& name) const override {
    return std::make_unique<OpenClKernel>(made_.program.get(), name);
  }

private:
  MadeProgram made_;
  cl_device_id device_;
  std::uint64_t size_;
};

class OpenClBackend final : public Backend {
public:
  OpenClBackend(cl_context context, std::vector<void*> devices) : devices_(std::move(devices)) {
    const auto all = query_list<void*>(cl_.clGetContextInfo, context, CL_CONTEXT_DEVICES);
    if (all.empty() || cl_.clRetainContext(context) != CL_SUCCESS) {
      throw error(errc::invalid_argument, "the driver does not know the OpenCL context");
    }
    context_.reset(context);
    if (devices_.empty()) {
      devices_ = all;
    }
    for (std::size_t index = 0; index < devices_.size(); ++index) {
      if (std::find(all.begin(), all.end(), devices_[index]) == all.end()) {
        throw error(errc::wrong_device,
                    concat("device ", index, " of the list is not one of the OpenCL context's"));
      }
      try {
        capabilities_.push_back(capabilities_of(cl_, id(index)));
      } catch (const std::runtime_error& trouble) {
        throw error(errc::driver_failed, trouble.what());
      }
    }
    const auto platform = query<cl_platform_id>(cl_.clGetDeviceInfo, id(0), CL_DEVICE_PLATFORM);
    busy_flag_ = reinterpret_cast<BusyFlag>(cl_.clGetExtensionFunctionAddressForPlatform(
        platform.value_or(nullptr), opencl_busy_flag_name));
  }

  Api api() const override { return Api::OpenCl; }
  const std::vector<void*>& devices() const override { return devices_; }

  const DeviceCapabilities& capabilities(std::size_t device) const override {
    return capabilities_[device];
  }

  std::unique_ptr<DriverProgram> make(const BuildRequest& request, std::size_t device,
                                      const std::string& why_uncacheable) override {
    const HookBypass bypass(busy_flag_);
    return wrap(make_program(cl_, context_.get(), id(device), request, why_uncacheable), request,
                device);
  }

  std::unique_ptr<DriverProgram> load(const BuildRequest& request, std::size_t device) override {
    const HookBypass bypass(busy_flag_);
    const std::string_view binary = request.image->bytes();
    cl_int code = CL_SUCCESS;
    Program program = load_program(cl_, context_.get(), {id(device)}, {&binary, 1}, request, &code);
    if (!program) {
      throw failed_load(failure(errc::no_suitable_image, "loading the binary", code));
    }
    return wrap(loaded(std::move(program), device), request, device);
  }

  std::unique_ptr<DriverProgram> adopt(void* handle, std::size_t device) override {
    auto* const program = static_cast<cl_program>(handle);
    if (program == nullptr) {
      throw error(errc::invalid_argument, "the program to adopt is null");
    }
    if (query<cl_context>(cl_.clGetProgramInfo, program, CL_PROGRAM_CONTEXT) != context_.get()) {
      throw error(errc::wrong_device, "the program to adopt belongs to another context");
    }
    if (query<cl_build_status>(cl_.clGetProgramBuildInfo, program, id(device),
                               CL_PROGRAM_BUILD_STATUS) != CL_BUILD_SUCCESS ||
        query<cl_program_binary_type>(cl_.clGetProgramBuildInfo, program, id(device),
                                      CL_PROGRAM_BINARY_TYPE) !=
            CL_PROGRAM_BINARY_TYPE_EXECUTABLE) {
      throw error(errc::invalid_argument,
                  concat("the program to adopt has no executable for ", capabilities_[device].name,
                         ". Build or link it first."));
    }
    return std::make_unique<OpenClProgram>(loaded(Program::retain(cl_, program), device),
                                           id(device), 0);
  }

private:
  cl_device_id id(std::size_t device) const { return static_cast<cl_device_id>(devices_[device]); }

  MadeProgram loaded(Program program, std::size_t device) const {
    std::string log = read_build_log(cl_, program.get(), id(device));
    return {std::move(program), std::move(log), true};
  }

  std::unique_ptr<DriverProgram> wrap(MadeProgram made, const BuildRequest& request,
                                      std::size_t device) const {
    std::uint64_t size = image_size(request);
    // Intel's drivers have the binary at hand. PoCL would compile every kernel to tell its size.
    const DriverFamily family = facts_of(cl_, id(device)).family;
    if (family == DriverFamily::IntelGpu || family == DriverFamily::IntelCpu) {
      const auto sizes = query_list<std::size_t>(cl_.clGetProgramInfo, made.program.get(),
                                                 CL_PROGRAM_BINARY_SIZES);
      size = std::max(size, std::accumulate(sizes.begin(), sizes.end(), std::uint64_t{0}));
    }
    size += overhead_of(family, made.is_from_binary);
    return std::make_unique<OpenClProgram>(std::move(made), id(device), size);
  }

  const Dispatch& cl_ = functions();
  BusyFlag busy_flag_ = nullptr;
  std::unique_ptr<_cl_context, cl_int (*)(cl_context)> context_{nullptr, cl_.clReleaseContext};
  std::vector<void*> devices_;
  std::vector<DeviceCapabilities> capabilities_;
};

} // namespace
} // namespace syclcache::opencl

namespace syclcache {

std::shared_ptr<Backend> make_opencl_backend(_cl_context* context, std::vector<void*> devices) {
  if (context == nullptr) {
    throw error(errc::invalid_argument, "the OpenCL context is null");
  }
  const os::DeferredCancellation deferred;
  return std::make_shared<opencl::OpenClBackend>(context, std::move(devices));
}

} // namespace syclcache
