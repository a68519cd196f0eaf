#include "backend/backend.hpp"
#include "backend/deferred_program.hpp"
#include "backend/hook_bypass.hpp"
#include "backend/opencl/build.hpp"
#include "backend/opencl/device.hpp"
#include "backend/opencl/program.hpp"
#include "cache/cache.hpp"
#include "cache/salt.hpp"
#include "intel/zebin.hpp"
#include "os/signals.hpp"
#include "source/headers.hpp"

#include <algorithm>
#include <numeric>

#include <syclcache/error.hpp>

// The linked library's backend for OpenCL.

namespace syclcache::opencl {

namespace {

/// Returns the error for a driver call that failed. Its code is `otherwise` unless the driver is
/// short of memory.
error failure(errc otherwise, std::string_view what, cl_int code, std::string log = {}) {
  const bool memory = code == CL_OUT_OF_HOST_MEMORY || code == CL_OUT_OF_RESOURCES ||
                      code == CL_MEM_OBJECT_ALLOCATION_FAILURE;
  return failure_with_log(
      memory ? errc::out_of_memory : otherwise,
      concat(what, memory ? " ran out of memory," : " failed", " with OpenCL error ", code), code,
      std::move(log));
}

/// Throws syclcache::error unless the request has succeeded.
void check_result(const Dispatch& cl, cl_device_id device, const BuildRequest& request,
                  const ProgramResult& result) {
  if (result.is_denied()) {
    throw error(errc::not_cached, result.report.reason);
  }
  if (result.error == CL_SUCCESS) {
    return;
  }
  std::string log = result.program ? read_build_log(cl, result.program.get(), device) : "";
  // A driver that refuses an option may leave no log.
  const bool blames_options = result.error == CL_INVALID_BUILD_OPTIONS ||
                              result.error == CL_INVALID_COMPILER_OPTIONS ||
                              result.error == CL_INVALID_LINKER_OPTIONS;
  const std::string options =
      blames_options
          ? concat(", whose options '", printable(request.options), "' the driver does not take,")
          : "";
  throw failure(errc::build_failed, concat("the ", name_of(request.operation), options),
                result.error, std::move(log));
}

/// Makes the calls for one request on one device, and takes each through the cache as the layer
/// would if a host made them.
class RequestRunner {
public:
  RequestRunner(const Dispatch& cl, cl_context context, cl_device_id device,
                const std::string& why_uncacheable)
      : cl_(cl), context_(context), device_(device), why_uncacheable_(why_uncacheable) {}

  /// Returns the result of a request that succeeded. Throws syclcache::error for any other.
  ProgramResult through_cache(const BuildRequest& request, const OnMiss& on_miss = {}) {
    ProgramResult result = run(request, on_miss);
    outdated_ |= result.report.is_outdated;
    check_result(cl_, device_, request, result);
    if (is_spirv_compile(request) && !result.program) {
      return compile_after_hit(request);
    }
    return result;
  }

private:
  ProgramResult run(const BuildRequest& request, const OnMiss& on_miss) {
    const auto call_driver = [&](std::string_view salt) {
      return request.operation == Operation::Link ? link(request) : translate(request, salt);
    };
    const auto why_not_stored = [&] { return outdated_ ? "an input changed during the link" : ""; };
    return get_or_build_program(cl_, process_cache(),
                                {.context = context_,
                                 .devices = {device_},
                                 .request = request,
                                 .why_uncacheable = why_uncacheable_,
                                 .run = call_driver,
                                 .why_not_stored = why_not_stored,
                                 .on_miss = on_miss});
  }

  Program create(const BuildRequest& request) const {
    if (request.image->format() == ImageFormat::Native) {
      throw native_link_input();
    }
    try {
      return create_program(cl_, context_, *request.image, request.constants);
    } catch (const DriverError& refusal) {
      throw failure(errc::build_failed, "giving the image and its constants to the driver",
                    refusal.code());
    }
  }

  /// A request that the layer has recorded may have headers that the host gave as programs.
  cl_int compile(cl_program program, const BuildRequest& request) const {
    const std::vector<Header> embedded = embedded_headers(request);
    std::vector<Program> owners;
    std::vector<cl_program> headers;
    std::vector<const char*> names;
    for (const Header& header : embedded) {
      headers.push_back(owners.emplace_back(create({.image = header.text})).get());
      names.push_back(header.name.c_str());
    }
    return cl_.clCompileProgram(program, 1, &device_, request.options.c_str(),
                                static_cast<cl_uint>(headers.size()),
                                headers.empty() ? nullptr : headers.data(),
                                names.empty() ? nullptr : names.data(), nullptr, nullptr);
  }

  /// Has the driver do a Build or a Compile.
  ProgramResult translate(const BuildRequest& request, std::string_view salt) {
    Program program = create(request);
    const cl_int code =
        request.operation == Operation::Build
            ? cl_.clBuildProgram(program.get(), 1, &device_,
                                 with_salt(request.options, salt).c_str(), nullptr, nullptr)
            : compile(program.get(), request);
    return {code, std::move(program)};
  }

  /// A hit on a compile of SPIR-V gives no object, and the link that takes it has missed.
  ProgramResult compile_after_hit(const BuildRequest& request) {
    ProgramResult attempt;
    const std::string denial = process_cache().build_directly({}, [&] {
      attempt = translate(request, {});
      return true;
    });
    if (!denial.empty()) {
      throw error(errc::not_cached, denial);
    }
    check_result(cl_, device_, request, attempt);
    return attempt;
  }

  ProgramResult link(const BuildRequest& request) {
    std::vector<Program> objects;
    std::vector<cl_program> handles;
    handles.reserve(request.inputs.size());
    for (const BuildRequest& input : request.inputs) {
      handles.push_back(objects.emplace_back(through_cache(input).program).get());
    }
    ProgramResult attempt;
    attempt.program = {cl_, cl_.clLinkProgram(context_, 1, &device_, request.options.c_str(),
                                              static_cast<cl_uint>(handles.size()), handles.data(),
                                              nullptr, nullptr, &attempt.error)};
    return attempt;
  }

  const Dispatch& cl_;
  cl_context context_;
  cl_device_id device_;
  const std::string& why_uncacheable_;
  /// Once an input is outdated, so is the link that takes it.
  bool outdated_ = false;
};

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
  OpenClProgram(Program program, std::string log, cl_device_id device, std::uint64_t size)
      : program_(std::move(program)), log_(std::move(log)), device_(device), size_(size) {}

  void* handle() const override { return program_.get(); }
  const std::string& log() const override { return log_; }
  std::uint64_t size() const override { return size_; }

  std::vector<std::string> kernel_names() const override {
    cl_program program = program_.get();
    std::vector<std::string> names = read_kernel_names(functions(), program);
    if (names.empty() && quirks_of(functions(), device_).lists_kernels_of_first_device) {
      try {
        return native_kernel_names(read_binary(functions(), program, device_, {device_}).view());
      } catch (const std::runtime_error& trouble) {
        throw error(errc::driver_failed, trouble.what());
      }
    }
    return names;
  }

  std::unique_ptr<DriverKernel> create_kernel(const std::string& name) const override {
    return std::make_unique<OpenClKernel>(program_.get(), name);
  }

private:
  Program program_;
  std::string log_;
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
                                      const std::string& why_uncacheable,
                                      const OnMiss& on_miss) override {
    if (result_type(request) == CL_PROGRAM_BINARY_TYPE_LIBRARY) {
      throw error(errc::invalid_argument,
                  "a link must give an executable program. Leave out -create-library.");
    }
    const HookBypass bypass(busy_flag_);
    ProgramResult result = RequestRunner(cl_, context_.get(), id(device), why_uncacheable)
                               .through_cache(request, on_miss);
    if (!result.parted) {
      auto program = program_of(result, request, device);
      program->outcome = result.report.outcome;
      return program;
    }
    const auto open = [this, device,
                       deferred = result.report.deferred](const PartedProgram::Code& code) {
      check_result(cl_, id(device), deferred->whole(), code.as<ProgramResult>());
      return program_of(code.as<ProgramResult>(), deferred->whole(), device);
    };
    return make_deferred_program(std::move(result.parted), open, busy_flag_,
                                 CL_INVALID_KERNEL_NAME);
  }

  std::unique_ptr<DriverProgram> load(const BuildRequest& request, std::size_t device) override {
    if (recompilation(request, device)) {
      return nullptr;
    }
    const HookBypass bypass(busy_flag_);
    const std::string_view binary = request.image->bytes();
    cl_int code = CL_SUCCESS;
    Program program = load_program(cl_, context_.get(), {id(device)}, {&binary, 1}, request, &code);
    if (!program) {
      throw_if_out_of_memory(failure(errc::no_suitable_image, "loading the binary", code));
      return nullptr;
    }
    std::string log = log_of(program, device);
    const std::uint64_t size = size_of(program, request, device, true);
    return std::make_unique<OpenClProgram>(std::move(program), std::move(log), id(device), size);
  }

  std::optional<Recompilation> recompilation(const BuildRequest& request,
                                             std::size_t device) override {
    const HookBypass bypass(busy_flag_);
    return find_recompilation(cl_, context_.get(), id(device), request.image->bytes());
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
    return std::make_unique<OpenClProgram>(Program::retain(cl_, program),
                                           read_build_log(cl_, program, id(device)), id(device), 0);
  }

private:
  cl_device_id id(std::size_t device) const { return static_cast<cl_device_id>(devices_[device]); }

  std::unique_ptr<DriverProgram> program_of(const ProgramResult& result,
                                            const BuildRequest& request, std::size_t device) const {
    const bool is_from_binary = !result.infos.empty();
    return std::make_unique<OpenClProgram>(
        Program::retain(cl_, result.program.get()),
        is_from_binary ? result.infos.front().log : log_of(result.program, device), id(device),
        size_of(result.program, request, device, is_from_binary));
  }

  std::string log_of(const Program& program, std::size_t device) const {
    return read_build_log(cl_, program.get(), id(device));
  }

  /// Estimates the bytes that the driver holds for a program.
  std::uint64_t size_of(const Program& program, const BuildRequest& request, std::size_t device,
                        bool is_from_binary) const {
    const DriverQuirks& quirks = quirks_of(cl_, id(device));
    std::uint64_t size = image_size(request);
    if (quirks.has_binary_at_hand) {
      const auto sizes =
          query_list<std::size_t>(cl_.clGetProgramInfo, program.get(), CL_PROGRAM_BINARY_SIZES);
      size = std::max(size, std::accumulate(sizes.begin(), sizes.end(), std::uint64_t{0}));
    }
    return size +
           (is_from_binary ? quirks.loaded_program_overhead : quirks.compiled_program_overhead);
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
