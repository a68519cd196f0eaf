#include "driver.hpp"

#include "example/session.hpp"

#include <level_zero/ze_api.h>

#include <array>
#include <thread>

namespace {

using example::check;
using example::Owned;

class OpenCl final : public Driver {
public:
  OpenCl() {
    cl_platform_id platform = nullptr;
    cl_uint count = 0;
    check(clGetPlatformIDs(1, &platform, nullptr), "clGetPlatformIDs");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count), "clGetDeviceIDs");
    devices_.resize(count);
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices_.data(), nullptr),
          "clGetDeviceIDs");
    check(clGetDeviceInfo(devices_[0], CL_DEVICE_TYPE, sizeof type_, &type_, nullptr),
          "clGetDeviceInfo");
    cl_int status = CL_SUCCESS;
    context_.reset(clCreateContext(nullptr, count, devices_.data(), nullptr, nullptr, &status));
    check(status, "clCreateContext");
  }

  std::vector<syclcache::device> devices() const override {
    return {devices_.begin(), devices_.end()};
  }

  syclcache::context open(const syclcache::registry& images,
                          std::span<const syclcache::device> devices) const override {
    return {images, context_.get(), devices};
  }

  std::vector<syclcache::context>
  open_with_braces(const syclcache::registry& images) const override {
    return {syclcache::context(images, context_.get(), {devices_.at(1)}),
            syclcache::context(images, context_.get(), {devices_[0], devices_[1]})};
  }

  syclcache::context open_null(const syclcache::registry& images) const override {
    return {images, cl_context{}};
  }

  syclcache::program build_for(const syclcache::context& owner,
                               const std::vector<std::string>& modules, bool finish) override {
    std::vector<example::Program> programs;
    std::vector<cl_program> handles;
    cl_int status = CL_SUCCESS;
    for (const std::string& module : modules) {
      handles.push_back(
          clCreateProgramWithIL(context_.get(), module.data(), module.size(), &status));
      check(status, "clCreateProgramWithIL");
      programs.emplace_back(handles.back(), clReleaseProgram);
    }
    if (finish && modules.size() == 1) {
      check(clBuildProgram(handles[0], 1, devices_.data(), "", nullptr, nullptr), "clBuildProgram");
    } else if (finish && !modules.empty()) {
      for (cl_program object : handles) {
        check(
            clCompileProgram(object, 1, devices_.data(), "", 0, nullptr, nullptr, nullptr, nullptr),
            "clCompileProgram");
      }
      programs.emplace_back(clLinkProgram(context_.get(), 1, devices_.data(), "",
                                          static_cast<cl_uint>(handles.size()), handles.data(),
                                          nullptr, nullptr, &status),
                            clReleaseProgram);
      check(status, "clLinkProgram");
    }
    return owner.adopt(programs.empty() ? nullptr : programs.back().get());
  }

  std::string run(const syclcache::kernel& kernel) const override {
    std::array<cl_uint, 64> values{};
    cl_int status = CL_SUCCESS;
    const Owned<cl_mem> buffer(
        clCreateBuffer(context_.get(), CL_MEM_COPY_HOST_PTR, sizeof values, values.data(), &status),
        clReleaseMemObject);
    check(status, "clCreateBuffer");
    cl_mem argument = buffer.get();
    if (type_ != CL_DEVICE_TYPE_CPU) {
      syclcache::kernel_lock(kernel).set_argument(0, sizeof(cl_mem), &argument);
      return "ready";
    }
    const Owned<cl_command_queue> queue(
        clCreateCommandQueueWithProperties(context_.get(), devices_[0], nullptr, &status),
        clReleaseCommandQueue);
    check(status, "clCreateCommandQueueWithProperties");
    {
      syclcache::kernel_lock lock(kernel);
      lock.set_argument(0, sizeof(cl_mem), &argument);
      // Without the lock, another thread would now put its own buffer there.
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      const std::size_t items = values.size();
      check(clEnqueueNDRangeKernel(queue.get(), kernel.opencl(), 1, nullptr, &items, nullptr, 0,
                                   nullptr, nullptr),
            "clEnqueueNDRangeKernel");
    }
    check(clEnqueueReadBuffer(queue.get(), argument, CL_TRUE, 0, sizeof values, values.data(), 0,
                              nullptr, nullptr),
          "clEnqueueReadBuffer");
    for (cl_uint item = 0; item < values.size(); ++item) {
      if (values[item] != values[0] + item) {
        throw std::runtime_error("wrong result for work-item " + std::to_string(item));
      }
    }
    return "result " + std::to_string(values[0]);
  }

private:
  std::vector<cl_device_id> devices_;
  cl_device_type type_ = 0;
  Owned<cl_context> context_{nullptr, clReleaseContext};
};

class LevelZero final : public Driver {
public:
  LevelZero() {
    ze_driver_handle_t driver = nullptr;
    std::uint32_t count = 1;
    check(zeInit(ZE_INIT_FLAG_GPU_ONLY), "zeInit");
    check(zeDriverGet(&count, &driver), "zeDriverGet");
    count = 0;
    check(zeDeviceGet(driver, &count, nullptr), "zeDeviceGet");
    devices_.resize(count);
    check(zeDeviceGet(driver, &count, devices_.data()), "zeDeviceGet");
    const ze_context_desc_t descriptor{ZE_STRUCTURE_TYPE_CONTEXT_DESC};
    ze_context_handle_t context = nullptr;
    check(zeContextCreate(driver, &descriptor, &context), "zeContextCreate");
    context_.reset(context);
  }

  std::vector<syclcache::device> devices() const override {
    return {devices_.begin(), devices_.end()};
  }

  syclcache::context open(const syclcache::registry& images,
                          std::span<const syclcache::device> devices) const override {
    return {images, context_.get(), devices};
  }

  std::vector<syclcache::context>
  open_with_braces(const syclcache::registry& images) const override {
    return {syclcache::context(images, context_.get(), {devices_.at(1)}),
            syclcache::context(images, context_.get(), {devices_[0], devices_[1]})};
  }

  syclcache::context open_null(const syclcache::registry& images) const override {
    return {images, ze_context_handle_t{}, devices()};
  }

  syclcache::program build_for(const syclcache::context& owner,
                               const std::vector<std::string>& modules, bool /*finish*/) override {
    if (modules.empty()) {
      return owner.adopt(ze_module_handle_t{});
    }
    std::vector<std::size_t> sizes;
    std::vector<const std::uint8_t*> inputs;
    for (const std::string& module : modules) {
      sizes.push_back(module.size());
      inputs.push_back(reinterpret_cast<const std::uint8_t*>(module.data()));
    }
    const ze_module_program_exp_desc_t link{.stype = ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC,
                                            .count = static_cast<std::uint32_t>(modules.size()),
                                            .inputSizes = sizes.data(),
                                            .pInputModules = inputs.data()};
    const ze_module_desc_t descriptor{.stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
                                      .pNext = modules.size() > 1 ? &link : nullptr,
                                      .format = ZE_MODULE_FORMAT_IL_SPIRV,
                                      .inputSize = sizes[0],
                                      .pInputModule = inputs[0]};
    ze_module_handle_t module = nullptr;
    check(zeModuleCreate(context_.get(), devices_[0], &descriptor, &module, nullptr),
          "zeModuleCreate");
    modules_.emplace_back(module, zeModuleDestroy);
    return owner.adopt(module);
  }

  std::string run(const syclcache::kernel& kernel) const override {
    ze_kernel_properties_t properties{ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES};
    check(zeKernelGetProperties(kernel.level_zero(), &properties), "zeKernelGetProperties");
    syclcache::kernel_lock(kernel).set_argument(0, sizeof(void*), nullptr);
    return properties.numKernelArgs == 1 ? "ready" : "wrong number of arguments";
  }

private:
  std::vector<ze_device_handle_t> devices_;
  std::unique_ptr<_ze_context_handle_t, decltype(&zeContextDestroy)> context_{nullptr,
                                                                              zeContextDestroy};
  std::vector<std::unique_ptr<_ze_module_handle_t, decltype(&zeModuleDestroy)>> modules_;
};

} // namespace

int launch_unevenly(const syclcache::kernel& kernel) {
  cl_context context = nullptr;
  cl_device_id device = nullptr;
  clGetKernelInfo(kernel.opencl(), CL_KERNEL_CONTEXT, sizeof(cl_context), &context, nullptr);
  clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof(cl_device_id), &device, nullptr);
  const std::size_t items = 12;
  const std::size_t group_size = 8;
  cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, items * 4, nullptr, nullptr);
  syclcache::kernel_lock lock(kernel);
  lock.set_argument(0, sizeof(cl_mem), &buffer);
  return clEnqueueNDRangeKernel(
      clCreateCommandQueueWithProperties(context, device, nullptr, nullptr), kernel.opencl(), 1,
      nullptr, &items, &group_size, 0, nullptr, nullptr);
}

std::unique_ptr<Driver> opencl_driver() {
  return std::make_unique<OpenCl>();
}

std::unique_ptr<Driver> level_zero_driver() {
  return std::make_unique<LevelZero>();
}
