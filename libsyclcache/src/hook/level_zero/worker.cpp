#include "backend/driver_profile.hpp"
#include "backend/level_zero/job.hpp"
#include "cache/diagnosis.hpp"
#include "cache/process_cache.hpp"
#include "hook/level_zero/interface.hpp"
#include "hook/level_zero/logs.hpp"
#include "os/cancellation.hpp"
#include "os/log.hpp"
#include "os/memo.hpp"

namespace syclcache::level_zero::hook {
namespace {

const Functions& functions_for(const Origin& origin) {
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

/// Returns why nothing can be cached, or nothing.
std::string adopt(const DriverStart* start) {
  if (start == nullptr) {
    return "the driver's settings are unknown, because its loader does not call our dlsym";
  }
  if (start->earlier == nullptr) {
    note_driver_start(start->variables, start->working_folder);
    return {};
  }
  const std::string reason = adopt(start->earlier);
  return reason.empty() ? why_settings_are_unknown(DriverFamily::IntelGpu, start->variables)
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

ze_result_t hand_over(JobResult result, ze_module_handle_t* module,
                      ze_module_build_log_handle_t* log) {
  Attempt& attempt = result.attempt;
  if (log != nullptr && result.log) {
    *log = hand_over_log(std::move(attempt.log), std::move(*result.log));
  } else if (log != nullptr && attempt.log) {
    *log = attempt.log.release();
  }
  if (attempt.module) {
    *module = attempt.module.release();
  }
  return attempt.error;
}

ze_result_t create(const Origin& origin, ze_context_handle_t context, ze_device_handle_t device,
                   const ze_module_desc_t* descriptor, ze_module_handle_t* module,
                   ze_module_build_log_handle_t* log) {
  try {
    const os::DeferredCancellation deferred;
    if (is_diagnosed()) {
      report_call(descriptor);
    }
    if (compiles(context, device, descriptor, module) && is_switched_on()) {
      const Site site{functions_for(origin), context, device};
      return hand_over(run_job(site, process_cache(), *descriptor, adopt(origin.driver_start)),
                       module, log);
    }
  } catch (const std::exception& error) {
    log::warning("a module goes past the cache: ", error.what());
  }
  return origin.create_module(context, device, descriptor, module, log);
}

} // namespace

extern "C" [[gnu::visibility("default")]] const Worker syclcache_level_zero_worker_1 = {
    create, get_log_string, destroy_log};

extern "C" [[gnu::visibility("default")]] void syclcache_level_zero_report_start() {
  report_event(EventKind::HookReached, Api::LevelZero);
}

} // namespace syclcache::level_zero::hook
