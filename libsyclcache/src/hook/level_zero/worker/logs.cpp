#include "hook/level_zero/worker/logs.hpp"

#include "hook/level_zero/worker/handles.hpp"
#include "os/signals.hpp"

namespace syclcache::level_zero::hook {
namespace {

struct Log : HandleStart {
  LogSource source;
};

using Logs = HandleTable<ze_module_build_log_handle_t, Log>;

} // namespace

ze_module_build_log_handle_t hand_over_log(const HandleStart& start, BuildLog log,
                                           LogSource source) {
  const auto kept = std::make_shared<Log>(Log{start, std::move(source)});
  auto* const handle = log ? log.get() : Logs::handle_of(kept);
  Logs::add(handle, kept);
  return log ? log.release() : handle;
}

ze_result_t get_log_string(decltype(&zeModuleBuildLogGetString) next,
                           ze_module_build_log_handle_t log, std::size_t* size, char* text) {
  const auto kept = Logs::find(log);
  if (!kept) {
    return next(log, size, text);
  }
  if (size == nullptr) {
    return ZE_RESULT_ERROR_INVALID_NULL_POINTER;
  }
  try {
    const os::DeferredCancellation deferred;
    const std::string whole = kept->source();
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
  const auto kept = Logs::take(log);
  return kept && Logs::handle_of(kept) == log ? ZE_RESULT_SUCCESS : next(log);
}

} // namespace syclcache::level_zero::hook
