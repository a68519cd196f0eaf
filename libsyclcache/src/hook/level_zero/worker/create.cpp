#include "backend/driver_profile.hpp"
#include "backend/level_zero/descriptor.hpp"
#include "backend/level_zero/module.hpp"
#include "cache/cache.hpp"
#include "cache/reporting.hpp"
#include "hook/level_zero/interface.hpp"
#include "hook/level_zero/worker/dispatch.hpp"
#include "hook/level_zero/worker/logs.hpp"
#include "hook/level_zero/worker/modules.hpp"
#include "os/fork.hpp"
#include "os/log.hpp"
#include "os/signals.hpp"

// The worker of the Level Zero hook, which takes zeModuleCreate through the cache: see
// interface.hpp.

namespace syclcache::level_zero::hook {

namespace {

const Functions& functions_for(const CallOrigin& origin) {
  const auto* create = reinterpret_cast<const void*>(origin.create_module);
  const auto find = [&](const char* name) { return origin.find_beside(create, name); };
  // The first may belong to another preloaded library, which stays when the loader is loaded anew.
  static constinit os::Memo<std::pair<const void*, void*>, Functions> known;
  return known.get({create, find("zeDriverGet")}, [&] {
    Functions ze = find_functions(find);
    ze.create_module = origin.create_module;
    return ze;
  });
}

/// Passes the recorded starts of the driver to the settings watch. Returns why nothing can be
/// cached, or an empty string.
std::string adopt(const DriverStart* start) {
  if (start == nullptr) {
    return "the driver's settings are unknown, because its loader does not call our dlsym";
  }
  if (start->earlier == nullptr) {
    note_driver_start(start->variables, start->working_folder);
    return {};
  }
  const std::string reason = adopt(start->earlier);
  return reason.empty() ? why_settings_are_unknown(intel_gpu_quirks.family, start->variables)
                        : reason;
}

bool is_switched_on() {
  const Settings& settings = process_cache().settings();
  return settings.mode != Mode::Off && settings.wants(Hooks::LevelZero);
}

/// Returns what the driver would compile in place of loading a native module.
std::optional<Recompilation> compile_of_native(const ModuleOwner& owner,
                                               const ze_module_desc_t& descriptor) {
  // With an extension, the base structure's image may be junk.
  if (descriptor.pInputModule == nullptr || descriptor.pNext != nullptr) {
    return std::nullopt;
  }
  return find_recompilation(
      owner, {reinterpret_cast<const char*>(descriptor.pInputModule), descriptor.inputSize},
      descriptor.pBuildFlags);
}

/// Tells a doctor of a call, and of what the cache itself will not report.
void report_call() {
  report_event(EventKind::HookReached, Api::LevelZero);
  if (!is_switched_on()) {
    report_event(EventKind::HookOff, Api::LevelZero);
  }
}

ze_result_t hand_over(const CallOrigin& origin, const ModuleOwner& owner, ModuleResult result,
                      ze_module_handle_t* module, ze_module_build_log_handle_t* log) {
  if (log != nullptr && result.replacement_log) {
    HandleStart start;
    // The reason for a denial comes without a log of the driver's, so its handle is ours.
    if (!result.log && catch_calls_below_loader(origin, owner).empty()) {
      start = handle_start_for(owner.device);
    }
    *log = hand_over_log(start, std::move(result.log),
                         [text = std::move(*result.replacement_log)] { return text; });
  } else if (log != nullptr && result.log) {
    *log = result.log.release();
  }
  if (result.module) {
    *module = result.module.release();
  }
  return result.error;
}

/// Takes a call that compiles through the cache. If the descriptor stands for a foreign binary,
/// `warning` is the line that the driver would have logged.
ze_result_t build(const CallOrigin& origin, const ModuleOwner& owner,
                  const ze_module_desc_t& descriptor, std::string why_uncacheable,
                  std::string_view warning, ze_module_handle_t* module,
                  ze_module_build_log_handle_t* log) {
  if (std::string why_unknown = adopt(origin.driver_start); !why_unknown.empty()) {
    why_uncacheable = std::move(why_unknown);
  }
  ModuleResult result = get_or_build_module(owner, process_cache(), descriptor, why_uncacheable,
                                            {OnMiss::BuildOrDefer});
  if (const std::string why = result.parted ? why_handle_is_unsafe(origin, owner) : "";
      !why.empty()) {
    result = get_or_build_module(owner, process_cache(), descriptor, why_uncacheable,
                                 {OnMiss::BuildOrDefer, why});
  }
  if (result.parted) {
    hand_over_deferred(owner, std::move(result.parted), warning, module, log);
    return ZE_RESULT_SUCCESS;
  }
  if (log != nullptr && !warning.empty() && result.report.outcome != Outcome::Denied) {
    result.replacement_log = log_after(warning, log_of(owner.ze, result));
  }
  return hand_over(origin, owner, std::move(result), module, log);
}

ze_result_t create(const CallOrigin& origin, ze_context_handle_t context, ze_device_handle_t device,
                   const ze_module_desc_t* descriptor, ze_module_handle_t* module,
                   ze_module_build_log_handle_t* log) {
  try {
    const os::DeferredCancellation deferred;
    if (is_diagnosed()) {
      report_call();
    }
    // A call that lacks an argument gets the driver's verdict.
    if (context != nullptr && device != nullptr && descriptor != nullptr && module != nullptr &&
        is_switched_on()) {
      const ModuleOwner owner{functions_for(origin), context, device};
      if (descriptor->format != ZE_MODULE_FORMAT_NATIVE) {
        return build(origin, owner, *descriptor, {}, {}, module, log);
      }
      if (const auto compile = compile_of_native(owner, *descriptor)) {
        return compile->why_unknown.empty()
                   ? build(origin, owner, ModuleDescription(compile->request).get(), {},
                           compile->warning, module, log)
                   : build(origin, owner, *descriptor, compile->why_unknown, {}, module, log);
      }
      report_event(EventKind::Binary, Api::LevelZero);
    }
  } catch (const std::exception& error) {
    log::warning("a module goes past the cache: ", error.what());
  }
  return origin.create_module(context, device, descriptor, module, log);
}

} // namespace

extern "C" [[gnu::visibility("default")]] const WorkerFunctions syclcache_level_zero_worker_3 = {
    .create_module = create,
    .get_log_string = get_log_string,
    .destroy_log = destroy_log,
    .destroy_module = destroy_module,
    .create_kernel = create_kernel,
    .get_kernel_names = get_kernel_names,
    .get_properties = get_properties,
    .get_native_binary = get_native_binary,
    .get_global_pointer = get_global_pointer,
    .get_function_pointer = get_function_pointer,
    .dynamic_link = dynamic_link,
    .inspect_linkage = inspect_linkage,
    .get_debug_info = get_debug_info,
    .translate_handle = translate_handle,
    .get_module_device = get_module_device,
    .get_kernel_module = get_kernel_module,
};

extern "C" [[gnu::visibility("default")]] void syclcache_level_zero_report_start() {
  report_event(EventKind::HookReached, Api::LevelZero);
}

} // namespace syclcache::level_zero::hook
