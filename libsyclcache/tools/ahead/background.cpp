#include "ahead/background.hpp"

#include "os/log.hpp"

#include <atomic>
#include <thread>

#include <sched.h>
#include <sys/resource.h>

namespace syclcache {
namespace {

constexpr int highest_niceness = 19;

constinit std::atomic<std::size_t> thread_count = 0;

} // namespace

void run_in_background(Priority priority, std::function<void()> work) {
  std::thread([priority, work = std::move(work)]() mutable {
    // On Linux both calls concern only this thread.
    ::setpriority(PRIO_PROCESS, 0, highest_niceness);
    if (const sched_param none{}; priority == Priority::Idle) {
      ::sched_setscheduler(0, SCHED_IDLE, &none);
    }
    try {
      work();
    } catch (const std::exception& error) {
      log::debug("work in the background has ended: ", error.what());
    }
    // What the function owns may be workers, whose end is part of the work.
    work = nullptr;
    --thread_count;
  }).detach();
  ++thread_count;
}

std::size_t background_thread_count() {
  return thread_count;
}

} // namespace syclcache
