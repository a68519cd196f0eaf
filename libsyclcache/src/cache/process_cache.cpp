#include "cache/process_cache.hpp"

#include "cache/summary_file.hpp"
#include "config/load.hpp"
#include "os/log.hpp"
#include "os/machine.hpp"
#include "os/system_calls.hpp"

#include <pthread.h>

namespace syclcache {
namespace {

constinit std::atomic<Cache*> the_cache = nullptr;

Settings load_settings() {
  if (os::runs_with_raised_privileges()) {
    return {.mode = Mode::Off};
  }
  const os::Environment environment = os::current_environment();
  report_counters_to(os::value_of(environment, summary_file_variable).value_or(""));
  Configuration configuration = load_configuration(environment);
  log::configure(configuration.settings.log_level, configuration.settings.log_file);
  for (const std::string& error : configuration.errors) {
    log::at(log::Level::Error, error);
  }
  for (const std::string& warning : configuration.warnings) {
    log::warning(warning);
  }
  return std::move(configuration.settings);
}

Cache* create_cache() {
  the_cache = new Cache(load_settings());
  // The fork may have come before we were loaded.
  if (os::is_forked_child()) {
    the_cache.load()->enter_forked_child();
  }
  ::pthread_atfork(nullptr, nullptr, [] { the_cache.load()->enter_forked_child(); });
  return the_cache;
}

/// The loader runs this after the program's own static destructors and atexit handlers.
[[gnu::destructor]] void save_counters_at_exit() {
  const os::PreservedErrno preserved;
  if (Cache* cache = the_cache.load()) {
    cache->flush_counters();
  }
}

} // namespace

Cache& process_cache() {
  static Cache* const cache = create_cache();
  return *cache;
}

} // namespace syclcache
