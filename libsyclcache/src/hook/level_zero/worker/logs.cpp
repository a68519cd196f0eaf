#include "hook/level_zero/worker/logs.hpp"

#include "hook/level_zero/worker/handles.hpp"
#include "os/signals.hpp"

namespace syclcache::level_zero::hook {
namespace {

using Logs = HandleTable<ze_module_build_log_handle_t, LogSource>;

} // namespace

ze_module_build_log_handle_t hand_over_log(BuildLog log, LogSource source) {
  const auto kept = std::make_shared<LogSource>(std::move(source));
  auto* const handle = log ? log.get() : Logs::handle_of(kept);
  Logs::add(handle, kept);
  return log ? log.release() : handle;
}

ze_result_t get_log_string(decltype(&zeModuleBuildLogGetString) next,
                           ze_module_build_log_handle_t log, std::size_t* size, char* text) {
  const auto source = Logs::find(log);
  if (!source) {
    return next(log, size, text);
  }
  if (size == nullptr) {
    return ZE_RESULT_ERROR_INVALID_NULL_POINTER;
  }
  try {
    const os::DeferredCancellation deferred;
    const std::string whole = (*source)();
    if (text != nullptr && *size != 0) {
      text[whole.copy(text, *size - 1)] = '\0';
    }
    *size = whole.size() + 1;
    return ZE_RESULT_SUCCESS;
  } catch (const std::exception&) {
    return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  }
}

ze_result_t destroy_log(decltype(&zeModuleBuildLogDestroy) next, ze_module_build_log_handle_t log) {
  const auto source = Logs::take(log);
  return source && Logs::handle_of(source) == log ? ZE_RESULT_SUCCESS : next(log);
}

} // namespace syclcache::level_zero::hook
