#include "cache/late_builds.hpp"

#include <cstdlib>

namespace syclcache {
namespace {

constinit std::atomic<std::uint32_t> first_building_thread = 0;
constinit std::atomic<bool> has_several_building_threads = false;
constinit std::atomic<bool> has_begun_to_exit = false;

} // namespace

bool is_late(const LookupPlan& plan) {
  return plan.device != nullptr && plan.on_miss.action == OnMiss::Build &&
         (has_part(*plan.request) || !plan.on_miss.why_whole.empty());
}

void note_building_thread() {
  std::uint32_t first = 0;
  if (!first_building_thread.compare_exchange_strong(first, os::thread_number()) &&
      first != os::thread_number()) {
    has_several_building_threads = true;
  }
}

CompilerTurn::CompilerTurn(const LookupPlan& plan) {
  static os::SharedMutex& mutex = *new os::SharedMutex;
  if (plan.device == nullptr || !plan.device->quirks->builds_on_one_thread) {
    return;
  }
  if (!is_late(plan)) {
    note_building_thread();
  }
  if (is_late(plan) && !has_several_building_threads) {
    alone_ = std::unique_lock(mutex);
  } else {
    beside_others_ = std::shared_lock(mutex);
  }
}

void watch_for_exit() {
  // Handlers run in reverse, so this one comes before the destructors of all that exists now.
  if (!has_begun_to_exit) {
    std::atexit([] { has_begun_to_exit = true; });
  }
}

bool is_exiting() {
  return has_begun_to_exit;
}

} // namespace syclcache
