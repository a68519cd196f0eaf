#include "backend/driver_profile.hpp"
#include "backend/level_zero/module.hpp"
#include "cache/cache.hpp"
#include "cache/reporting.hpp"
#include "hook/level_zero/interface.hpp"
#include "os/fork.hpp"
#include "os/log.hpp"
#include "os/signals.hpp"

#include <map>

// The worker of the Level Zero hook, which takes zeModuleCreate through the cache: see
// interface.hpp.

namespace syclcache::level_zero::hook {

namespace {

using Handle = ze_module_build_log_handle_t;

/// The texts that replace those of some build logs. A driver's log cannot be written to, so the
/// hook answers for those that must say something else. Most hits need none of this, because both
/// logs are empty.
struct Logs {
  os::Mutex mutex;
  /// A handle that the driver never sees is the address of its text.
  std::map<Handle, std::unique_ptr<std::string>> texts;
};

/// Never destroyed, since hosts destroy logs from static destructors.
Logs& logs() {
  static Logs& all = *new Logs;
  return all;
}

Handle handle_of(const std::unique_ptr<std::string>& text) {
  return reinterpret_cast<Handle>(text.get());
}

/// Makes the log say `text` until the host destroys it, and returns the host's handle. If there is
/// no log, the handle is one that the driver never sees.
Handle hand_over_log(BuildLog log, std::string text) {
  auto kept = std::make_unique<std::string>(std::move(text));
  Handle handle = log ? log.get() : handle_of(kept);
  const std::lock_guard lock(logs().mutex);
  const os::DeferredFork deferred;
  logs().texts[handle] = std::move(kept);
  return log ? log.release() : handle;
}

bool get_log_string(Handle log, std::size_t* size, char* text) {
  const std::lock_guard lock(logs().mutex);
  const auto found = logs().texts.find(log);
  if (found == logs().texts.end()) {
    return false;
  }
  if (text != nullptr && *size != 0) {
    text[found->second->copy(text, *size - 1)] = '\0';
  }
  *size = found->second->size() + 1;
  return true;
}

bool destroy_log(Handle log) {
  const std::lock_guard lock(logs().mutex);
  const os::DeferredFork deferred;
  const auto node = logs().texts.extract(log);
  return node && handle_of(node.mapped()) == log;
}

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

/// A native module is not compiled, and a call that lacks an argument gets the driver's verdict.
bool compiles(ze_context_handle_t context, ze_device_handle_t device,
              const ze_module_desc_t* descriptor, const ze_module_handle_t* module) {
  return context != nullptr && device != nullptr && descriptor != nullptr && module != nullptr &&
         descriptor->format != ZE_MODULE_FORMAT_NATIVE;
}

/// Tells a doctor of a call, and of what the cache itself will not report.
void report_call(const ze_module_desc_t* descriptor) {
  report_event(EventKind::HookReached, Api::LevelZero);
  if (!is_switched_on()) {
    report_event(EventKind::HookOff, Api::LevelZero);
  } else if (descriptor != nullptr && descriptor->format == ZE_MODULE_FORMAT_NATIVE) {
    report_event(EventKind::Binary, Api::LevelZero);
  }
}

ze_result_t hand_over(ModuleResult result, ze_module_handle_t* module,
                      ze_module_build_log_handle_t* log) {

  if (log != nullptr && result.replacement_log) {
    *log = hand_over_log(std::move(result.log), std::move(*result.replacement_log));
  } else if (log != nullptr && result.log) {
    *log = result.log.release();
  }
  if (result.module) {
    *module = result.module.release();
  }
  return result.error;
}

ze_result_t create(const CallOrigin& origin, ze_context_handle_t context, ze_device_handle_t device,
                   const ze_module_desc_t* descriptor, ze_module_handle_t* module,
                   ze_module_build_log_handle_t* log) {
  try {
    const os::DeferredCancellation deferred;
    if (is_diagnosed()) {
      report_call(descriptor);
    }
    if (compiles(context, device, descriptor, module) && is_switched_on()) {
      const ModuleOwner owner{functions_for(origin), context, device};
      return hand_over(
          get_or_build_module(owner, process_cache(), *descriptor, adopt(origin.driver_start)),
          module, log);
    }
  } catch (const std::exception& error) {
    log::warning("a module goes past the cache: ", error.what());
  }
  return origin.create_module(context, device, descriptor, module, log);
}

} // namespace

extern "C" [[gnu::visibility("default")]] const WorkerFunctions syclcache_level_zero_worker_1 = {
    create, get_log_string, destroy_log};

extern "C" [[gnu::visibility("default")]] void syclcache_level_zero_report_start() {
  report_event(EventKind::HookReached, Api::LevelZero);
}

} // namespace syclcache::level_zero::hook
