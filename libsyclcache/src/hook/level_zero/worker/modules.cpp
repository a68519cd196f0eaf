#include "hook/level_zero/worker/modules.hpp"

#include "hook/level_zero/worker/dispatch.hpp"
#include "hook/level_zero/worker/handles.hpp"
#include "hook/level_zero/worker/logs.hpp"
#include "os/library.hpp"
#include "os/signals.hpp"
#include "os/text.hpp"

#include <algorithm>

namespace syclcache::level_zero::hook {
namespace {

/// The record behind the host's handle of a deferred module. Its log may outlive it.
class DeferredModule : public HandleStart {
public:
  DeferredModule(const ModuleOwner& its_owner, std::shared_ptr<PartedProgram> parted)
      : HandleStart(handle_start_for(its_owner.device)), owner(its_owner),
        parted_(std::move(parted)) {}

  /// Returns the parts, or null once the module has been destroyed.
  std::shared_ptr<PartedProgram> parted() const {
    const std::lock_guard lock(mutex_);
    return parted_;
  }

  std::string log() const {
    if (const auto parts = parted()) {
      return log_of(owner.ze, parts->whole("the program asked for its log").as<ModuleResult>());
    }
    const std::lock_guard lock(mutex_);
    return last_log_;
  }

  /// Destroys the driver's modules. The context may go next, so the whole can no longer be built
  /// for its log, and the logs of the parts take its place.
  void destroy() {
    std::shared_ptr<PartedProgram> parts = parted();
    const auto whole = parts->known_whole();
    std::string log;
    for (const PartedProgram::Code& code : whole ? std::vector{*whole} : parts->parts()) {
      log += log_of(owner.ze, code.as<ModuleResult>());
    }
    const std::lock_guard lock(mutex_);
    const os::DeferredFork deferred;
    last_log_ = std::move(log);
    parted_.reset();
  }

  const ModuleOwner owner;

private:
  mutable os::Mutex mutex_;
  std::shared_ptr<PartedProgram> parted_;
  std::string last_log_;
};

using Modules = HandleTable<ze_module_handle_t, DeferredModule>;

constexpr std::string_view asked_for_symbol =
    "the program asked for one of its variables or functions";
constexpr std::string_view linked_at_run_time = "the program linked it with other modules";

/// Runs a step of the hook's own, which may build.
template <class Step>
ze_result_t guarded(const Step& step) {
  try {
    const os::DeferredCancellation deferred;
    return step();
  } catch (const std::exception&) {
    return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  }
}

/// Puts the driver's module into `module`, or returns the error of its build.
ze_result_t take_module(const PartedProgram::Code& code, ze_module_handle_t& module) {
  module = code.as<ModuleResult>().module.get();
  return code.as<ModuleResult>().error;
}

/// Replaces a handle of ours with that of the whole.
ze_result_t to_whole(ze_module_handle_t& module, std::string_view why) {
  return guarded([&] {
    const auto deferred = Modules::find(module);
    return deferred ? take_module(deferred->parted()->whole(why), module) : ZE_RESULT_SUCCESS;
  });
}

template <class Next, class... Rest>
ze_result_t call_with_whole(std::string_view why, Next next, ze_module_handle_t module,
                            Rest... rest) {
  const ze_result_t error = to_whole(module, why);
  return error == ZE_RESULT_SUCCESS ? next(module, rest...) : error;
}

/// Calls `next` with a list in which each of our handles is replaced with that of the whole.
template <class Next>
ze_result_t call_with_wholes(std::uint32_t count, ze_module_handle_t* modules, const Next& next) {
  if (modules == nullptr || count == 0) {
    return next(modules);
  }
  std::vector<ze_module_handle_t> wholes;
  ze_result_t error = guarded([&] {
    wholes.assign(modules, modules + count);
    return ZE_RESULT_SUCCESS;
  });
  for (ze_module_handle_t& module : wholes) {
    error = error == ZE_RESULT_SUCCESS ? to_whole(module, linked_at_run_time) : error;
  }
  return error == ZE_RESULT_SUCCESS ? next(wholes.data()) : error;
}

/// Returns a function of the loader that takes or gives a module and that the hook does not know,
/// or an empty string.
std::string unknown_function_in_loader(const Functions& ze) {
  constexpr std::string_view known =
      " zeModuleCreate zeModuleDestroy zeModuleDynamicLink zeModuleBuildLogDestroy "
      "zeModuleBuildLogGetString zeModuleGetNativeBinary zeModuleGetGlobalPointer "
      "zeModuleGetKernelNames zeModuleGetProperties zeModuleGetFunctionPointer "
      "zeModuleInspectLinkageExt zetModuleGetDebugInfo ";
  const auto loader = os::library_holding(reinterpret_cast<const void*>(ze.get_drivers));
  for (ByteReader names(loader ? loader->symbol_names : ""); !names.at_end();) {
    const std::string_view name = c_string_at(names);
    const bool concerns_module = name.starts_with("zeModule") || name.starts_with("zetModule") ||
                                 name.starts_with("zeKernelGetModule");
    if (concerns_module && known.find(concat(' ', name, ' ')) == std::string_view::npos) {
      return std::string(name);
    }
    names.skip(name.size() + 1);
  }
  return {};
}

} // namespace

std::string why_handle_is_unsafe(const CallOrigin& origin, const ModuleOwner& owner) {
  const Functions& ze = owner.ze;
  if (origin.has_unwrapped_function) {
    return "the program uses dlmopen, or has loaded Level Zero in ways that the hook cannot follow";
  }
  static constinit os::Memo<const Functions*, std::string> unknown;
  const std::string& name = unknown.get(&ze, [&ze] { return unknown_function_in_loader(ze); });
  return name.empty() ? catch_calls_below_loader(origin, owner)
                      : concat("the loader has a function that syclcache does not know, ", name);
}

void hand_over_deferred(const ModuleOwner& owner, std::shared_ptr<PartedProgram> parted,
                        std::string_view warning, ze_module_handle_t* module,
                        ze_module_build_log_handle_t* log) {
  const auto deferred = std::make_shared<DeferredModule>(owner, std::move(parted));
  Modules::add(Modules::handle_of(deferred), deferred);
  if (log != nullptr) {
    *log = hand_over_log(*deferred, {nullptr, nullptr},
                         [deferred, warning] { return log_after(warning, deferred->log()); });
  }
  *module = Modules::handle_of(deferred);
}

ze_result_t destroy_module(decltype(&zeModuleDestroy) next, ze_module_handle_t module) {
  const auto deferred = Modules::take(module);
  if (!deferred) {
    return next(module);
  }
  return guarded([&] {
    deferred->destroy();
    return ZE_RESULT_SUCCESS;
  });
}

ze_result_t create_kernel(decltype(&zeKernelCreate) next, ze_module_handle_t module,
                          const ze_kernel_desc_t* descriptor, ze_kernel_handle_t* kernel) {
  const ze_result_t error = guarded([&] {
    const auto deferred = Modules::find(module);
    if (!deferred) {
      return ZE_RESULT_SUCCESS;
    }
    if (descriptor == nullptr || descriptor->pKernelName == nullptr || kernel == nullptr) {
      return ZE_RESULT_ERROR_INVALID_NULL_POINTER;
    }
    const auto parted = deferred->parted();
    const auto number = parted->request().number_of(descriptor->pKernelName);
    return number ? take_module(parted->code_for(*number), module)
                  : ZE_RESULT_ERROR_INVALID_KERNEL_NAME;
  });
  return error == ZE_RESULT_SUCCESS ? next(module, descriptor, kernel) : error;
}

ze_result_t get_kernel_names(decltype(&zeModuleGetKernelNames) next, ze_module_handle_t module,
                             std::uint32_t* count, const char** names) {
  const auto deferred = Modules::find(module);
  if (!deferred || deferred->parted()->request().may_have_symbols()) {
    return call_with_whole("the program asked for the names of its kernels and symbols", next,
                           module, count, names);
  }
  if (count == nullptr) {
    return ZE_RESULT_ERROR_INVALID_NULL_POINTER;
  }
  const std::vector<std::string_view>& all = deferred->parted()->request().kernels();
  const auto total = static_cast<std::uint32_t>(all.size());
  const std::uint32_t wanted = std::min(*count, total);
  for (std::uint32_t index = 0; names != nullptr && index < wanted; ++index) {
    names[index] = all[index].data(); // NOLINT(bugprone-suspicious-stringview-data-usage)
  }
  *count = wanted == 0 ? total : wanted;
  return ZE_RESULT_SUCCESS;
}

ze_result_t get_properties(decltype(&zeModuleGetProperties) next, ze_module_handle_t module,
                           ze_module_properties_t* properties) {
  if (properties == nullptr || properties->pNext != nullptr || !Modules::find(module)) {
    return call_with_whole("the program asked what only the whole can tell", next, module,
                           properties);
  }
  // The one flag says that something is imported, and such a module is not deferred.
  properties->flags = 0;
  return ZE_RESULT_SUCCESS;
}

ze_result_t get_native_binary(decltype(&zeModuleGetNativeBinary) next, ze_module_handle_t module,
                              std::size_t* size, std::uint8_t* binary) {
  return call_with_whole("the program asked for its binary", next, module, size, binary);
}

ze_result_t get_global_pointer(decltype(&zeModuleGetGlobalPointer) next, ze_module_handle_t module,
                               const char* name, std::size_t* size, void** pointer) {
  return call_with_whole(asked_for_symbol, next, module, name, size, pointer);
}

ze_result_t get_function_pointer(decltype(&zeModuleGetFunctionPointer) next,
                                 ze_module_handle_t module, const char* name, void** pointer) {
  return call_with_whole(asked_for_symbol, next, module, name, pointer);
}

ze_result_t dynamic_link(decltype(&zeModuleDynamicLink) next, std::uint32_t count,
                         ze_module_handle_t* modules, ze_module_build_log_handle_t* log) {
  return call_with_wholes(count, modules,
                          [&](ze_module_handle_t* wholes) { return next(count, wholes, log); });
}

ze_result_t inspect_linkage(decltype(&zeModuleInspectLinkageExt) next,
                            ze_linkage_inspection_ext_desc_t* descriptor, std::uint32_t count,
                            ze_module_handle_t* modules, ze_module_build_log_handle_t* log) {
  return call_with_wholes(count, modules, [&](ze_module_handle_t* wholes) {
    return next(descriptor, count, wholes, log);
  });
}

ze_result_t get_debug_info(decltype(&zetModuleGetDebugInfo) next, zet_module_handle_t module,
                           zet_module_debug_info_format_t format, std::size_t* size,
                           std::uint8_t* info) {
  return call_with_whole("the program asked for its debug information", next, module, format, size,
                         info);
}

ze_result_t translate_handle(decltype(&zelLoaderTranslateHandle) next, zel_handle_type_t type,
                             void* handle, void** drivers_own) {
  if (type != ZEL_HANDLE_MODULE) {
    return next(type, handle, drivers_own);
  }
  return call_with_whole(
      "the program asked for the driver's own handle",
      [&](ze_module_handle_t whole) { return next(type, whole, drivers_own); },
      static_cast<ze_module_handle_t>(handle));
}

ze_result_t get_module_device(GetModuleDevice next, ze_module_handle_t module,
                              ze_device_handle_t* device) {
  const auto deferred = Modules::find(module);
  if (!deferred) {
    return next(module, device);
  }
  if (device == nullptr) {
    return ZE_RESULT_ERROR_INVALID_NULL_POINTER;
  }
  *device = deferred->owner.device;
  return ZE_RESULT_SUCCESS;
}

ze_result_t get_kernel_module(GetKernelModule next, ze_kernel_handle_t kernel,
                              ze_module_handle_t* module) {
  const ze_result_t error = next(kernel, module);
  if (error != ZE_RESULT_SUCCESS) {
    return error;
  }
  const auto is_meant = [module](const PartedProgram::Code& code) {
    return code.as<ModuleResult>().module.get() == *module;
  };
  return guarded([&] {
    for (const auto& [handle, deferred] : Modules::all()) {
      const auto parted = deferred->parted();
      const auto whole = parted ? parted->known_whole() : std::nullopt;
      if (parted &&
          (std::ranges::any_of(parted->parts(), is_meant) || (whole && is_meant(*whole)))) {
        *module = handle;
        break;
      }
    }
    return ZE_RESULT_SUCCESS;
  });
}

} // namespace syclcache::level_zero::hook
