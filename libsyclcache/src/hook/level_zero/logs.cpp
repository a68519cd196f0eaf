#include "hook/level_zero/logs.hpp"

#include "os/fork.hpp"

#include <map>

namespace syclcache::level_zero::hook {
namespace {

using Handle = ze_module_build_log_handle_t;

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

} // namespace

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

} // namespace syclcache::level_zero::hook
