#include "backend/backend.hpp"
#include "backend/deferred_program.hpp"
#include "backend/hook_bypass.hpp"
#include "backend/level_zero/descriptor.hpp"
#include "backend/level_zero/device.hpp"
#include "backend/level_zero/module.hpp"
#include "cache/cache.hpp"
#include "os/signals.hpp"

#include <algorithm>

#include <dlfcn.h>

// The linked library's backend for Level Zero.

namespace syclcache::level_zero {
namespace {

/// The loader's functions, including those that only the linked library calls.
struct LibraryFunctions {
  LibraryFunctions() {
    loader.need(get_module_properties, "zeModuleGetProperties");
    loader.need(get_kernel_names, "zeModuleGetKernelNames");
    loader.need(create_kernel, "zeKernelCreate");
    loader.need(destroy_kernel, "zeKernelDestroy");
    loader.need(set_argument, "zeKernelSetArgumentValue");
  }

  Loader loader{"ze_loader", "the Level Zero loader (Debian's libze1)"};
  Functions ze = find_functions([this](const char* name) { return loader.find(name); });
  decltype(&zeModuleGetProperties) get_module_properties = nullptr;
  decltype(&zeModuleGetKernelNames) get_kernel_names = nullptr;
  decltype(&zeKernelCreate) create_kernel = nullptr;
  decltype(&zeKernelDestroy) destroy_kernel = nullptr;
  decltype(&zeKernelSetArgumentValue) set_argument = nullptr;
};

/// Never destroyed: hosts release kernels from static destructors.
const LibraryFunctions& driver() {
  static const LibraryFunctions& loaded = *new LibraryFunctions;
  return loaded;
}

BusyFlag find_busy_flag() {
  void* flag = ::dlsym(RTLD_DEFAULT, level_zero_busy_flag_name);
  // The host must not take our failure for its own.
  ::dlerror();
  return reinterpret_cast<BusyFlag>(flag);
}

error failure(errc otherwise, std::string_view what, ze_result_t code, std::string log = {}) {
  const bool memory =
      code == ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY || code == ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
  return failure_with_log(
      memory ? errc::out_of_memory : otherwise,
      concat(what, memory ? " ran out of memory," : " failed", " with ", describe(code)),
      static_cast<int>(code), std::move(log));
}

class LevelZeroKernel final : public DriverKernel {
public:
  LevelZeroKernel(ze_module_handle_t module, const std::string& name) : name_(name) {
    const ze_kernel_desc_t descriptor{.stype = ZE_STRUCTURE_TYPE_KERNEL_DESC,
                                      .pKernelName = name.c_str()};
    ze_kernel_handle_t created = nullptr;
    const ze_result_t code = driver().create_kernel(module, &descriptor, &created);
    if (code == ZE_RESULT_ERROR_INVALID_KERNEL_NAME) {
      throw missing_kernel(name, code);
    }
    if (code != ZE_RESULT_SUCCESS) {
      throw failure(errc::driver_failed, concat("creating the kernel '", printable(name), '\''),
                    code);
    }
    handle_.reset(created);
  }

  void* handle() const override { return handle_.get(); }

  void set_argument(std::uint32_t index, std::size_t size, const void* value) override {
    if (const ze_result_t code = driver().set_argument(handle_.get(), index, size, value)) {
      throw failure(errc::invalid_argument, setting_argument(index, name_), code);
    }
  }

private:
  std::string name_;
  std::unique_ptr<_ze_kernel_handle_t, decltype(&zeKernelDestroy)> handle_{nullptr,
                                                                           driver().destroy_kernel};
};

class LevelZeroProgram final : public DriverProgram {
public:
  LevelZeroProgram(Module module, std::string log)
      : module_(std::move(module)), log_(std::move(log)) {
    driver().ze.get_native_binary(module_.get(), &size_, nullptr);
  }

  void* handle() const override { return module_.get(); }
  const std::string& log() const override { return log_; }
  std::uint64_t size() const override { return size_ + overhead; }

  std::vector<std::string> kernel_names() const override {
    const auto listed = list<const char*>(driver().get_kernel_names, module_.get());
    std::vector<std::string> names(listed.begin(), listed.end());
    // The compiler keeps a module's exported functions in a kernel of its own making.
    std::erase(names, "Intel_Symbol_Table_Void_Program");
    return names;
  }

  std::unique_ptr<DriverKernel> create_kernel(const std::string& name) const override {
    return std::make_unique<LevelZeroKernel>(module_.get(), name);
  }

private:
  /// The growth of a process for each module of one line, rounded up.
  static constexpr std::uint64_t overhead = 32 << 10;

  Module module_;
  std::string log_;
  std::size_t size_ = 0;
};

/// The driver leaves what a module imports to a later zeModuleDynamicLink, and reports success.
std::unique_ptr<DriverProgram> complete_program(Module module, std::string log) {
  ze_module_properties_t properties{.stype = ZE_STRUCTURE_TYPE_MODULE_PROPERTIES};
  if (driver().get_module_properties(module.get(), &properties) == ZE_RESULT_SUCCESS &&
      (properties.flags & ZE_MODULE_PROPERTY_FLAG_IMPORTS) != 0) {
    throw failure_with_log(errc::build_failed,
                           "the module imports a symbol that none of its images exports",
                           ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED, std::move(log));
  }
  return std::make_unique<LevelZeroProgram>(std::move(module), std::move(log));
}

/// Throws syclcache::error unless the result has a module.
void check_result(Operation operation, const ModuleResult& result) {
  if (result.report.outcome == Outcome::Denied) {
    throw error(errc::not_cached, result.report.reason);
  }
  if (!result.module) {
    throw failure(errc::build_failed, concat("the ", name_of(operation)), result.error,
                  log_of(driver().ze, result));
  }
}

/// Returns a Module that leaves it to another owner to destroy the handle.
Module borrowed(ze_module_handle_t handle) {
  return {handle, [](ze_module_handle_t) { return ZE_RESULT_SUCCESS; }};
}

class LevelZeroBackend final : public Backend {
public:
  LevelZeroBackend(ze_context_handle_t context, std::vector<void*> devices)
      : context_(context), devices_(std::move(devices)) {
    for (std::size_t index = 0; index < devices_.size(); ++index) {
      // The API does not say which devices a context has.
      if (devices_[index] == nullptr || is_foreign(ze_, owner(index).device)) {
        throw error(errc::wrong_device,
                    concat("device ", index, " of the list is not a Level Zero device"));
      }
      capabilities_.push_back(capabilities_of(ze_, owner(index).device));
    }
  }

  Api api() const override { return Api::LevelZero; }
  const std::vector<void*>& devices() const override { return devices_; }

  const DeviceCapabilities& capabilities(std::size_t device) const override {
    return capabilities_[device];
  }

  std::unique_ptr<DriverProgram> make(const BuildRequest& request, std::size_t device,
                                      const std::string& why_uncacheable,
                                      const OnMiss& on_miss) override {
    if (has_image_of(ImageFormat::Source, request) && !capabilities_[device].builds_source) {
      throw error(errc::no_suitable_image, "this driver of Level Zero does not compile OpenCL C. "
                                           "Register the kernels as SPIR-V.");
    }
    const ModuleDescription description(request);
    const HookBypass bypass(busy_flag_);
    ModuleResult result = get_or_build_module(owner(device), process_cache(), description.get(),
                                              why_uncacheable, on_miss);
    if (!result.parted) {
      check_result(request.operation, result);
      auto program = complete_program(std::move(result.module), log_of(ze_, result));
      program->outcome = result.report.outcome;
      return program;
    }
    const auto open = [operation = request.operation](const PartedProgram::Code& code) {
      const auto& part = code.as<ModuleResult>();
      check_result(operation, part);
      return complete_program(borrowed(part.module.get()), log_of(driver().ze, part));
    };
    return make_deferred_program(std::move(result.parted), open, busy_flag_,
                                 ZE_RESULT_ERROR_INVALID_KERNEL_NAME);
  }

  std::unique_ptr<DriverProgram> load(const BuildRequest& request, std::size_t device) override {
    if (recompilation(request, device)) {
      return nullptr;
    }
    const HookBypass bypass(busy_flag_);
    ze_result_t code = ZE_RESULT_SUCCESS;
    std::optional<ModuleResult> loaded =
        load_module(owner(device), request.image->bytes(), request, &code);
    if (!loaded) {
      throw_if_out_of_memory(failure(errc::no_suitable_image, "loading the binary", code));
      return nullptr;
    }
    return complete_program(std::move(loaded->module), read_log(ze_, loaded->log));
  }

  std::optional<Recompilation> recompilation(const BuildRequest& request,
                                             std::size_t device) override {
    const HookBypass bypass(busy_flag_);
    return find_recompilation(owner(device), request.image->bytes(), request.options.c_str());
  }

  std::unique_ptr<DriverProgram> adopt(void* handle, std::size_t /*device*/) override {
    if (handle == nullptr) {
      throw error(errc::invalid_argument, "the module to adopt is null");
    }
    return std::make_unique<LevelZeroProgram>(borrowed(static_cast<ze_module_handle_t>(handle)),
                                              "");
  }

private:
  ModuleOwner owner(std::size_t device) const {
    return {ze_, context_, static_cast<ze_device_handle_t>(devices_[device])};
  }

  const Functions& ze_ = driver().ze;
  const BusyFlag busy_flag_ = find_busy_flag();
  ze_context_handle_t context_;
  std::vector<void*> devices_;
  std::vector<DeviceCapabilities> capabilities_;
};

} // namespace
} // namespace syclcache::level_zero

namespace syclcache {

std::shared_ptr<Backend> make_level_zero_backend(_ze_context_handle_t* context,
                                                 std::vector<void*> devices) {
  if (context == nullptr || devices.empty()) {
    throw error(errc::invalid_argument, context == nullptr
                                            ? "the Level Zero context is null"
                                            : "a Level Zero context needs the list of its devices");
  }
  const os::DeferredCancellation deferred;
  try {
    return std::make_shared<level_zero::LevelZeroBackend>(context, std::move(devices));
  } catch (const error&) {
    throw;
  } catch (const std::runtime_error& trouble) {
    throw error(errc::driver_failed, trouble.what());
  }
}

} // namespace syclcache
