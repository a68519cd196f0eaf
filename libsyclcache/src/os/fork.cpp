#include "os/fork.hpp"

#include "os/signals.hpp"

#include <pthread.h>

namespace syclcache::os {

constinit std::atomic<std::uint32_t> fork_depth = 0;

namespace {

using SteadyClock = std::chrono::steady_clock;

constinit thread_local std::uint32_t own_number = 0;
constinit std::atomic<std::uint32_t> latest_number = 0;

// These two change only in a new child, which has one thread.
constinit std::uint32_t latest_number_before_fork = 0;
constinit std::uint32_t number_that_forked = 0;

constinit std::atomic<int> changes_under_way = 0;
constinit std::atomic<int> forks_under_way = 0;

/// A fork and a change wait for each other only until then. One of the host's own fork handlers may
/// run after ours and need a lock that the changing thread holds, which would be a deadlock.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization): it is a constant initialisation
constinit std::atomic<SteadyClock::time_point> fork_deadline{};
constexpr std::chrono::seconds fork_timeout{1};

void sleep_briefly() {
  sleep_uncancelled(std::chrono::microseconds(50));
}

void prepare_fork() {
  fork_deadline = SteadyClock::now() + fork_timeout;
  ++forks_under_way;
  while (changes_under_way > 0 && SteadyClock::now() < fork_deadline.load()) {
    sleep_briefly();
  }
}

void start_child() {
  latest_number_before_fork = latest_number;
  number_that_forked = own_number;
  ++fork_depth;
  changes_under_way = 0;
  forks_under_way = 0;
}

[[gnu::constructor]] void watch_for_forks() {
  ::pthread_atfork(prepare_fork, [] { --forks_under_way; }, start_child);
}

} // namespace

std::uint32_t thread_number() {
  if (own_number == 0) {
    own_number = ++latest_number;
  }
  return own_number;
}

bool was_lost_in_fork(std::uint32_t thread) {
  return thread <= latest_number_before_fork && thread != number_that_forked;
}

bool try_to_own(std::atomic<std::uint32_t>& owner) {
  std::uint32_t present = owner;
  if ((present == 0 || was_lost_in_fork(present)) &&
      owner.compare_exchange_strong(present, thread_number())) {
    return true;
  }
  sleep_briefly();
  return false;
}

DeferredFork::DeferredFork() {
  // Each side announces itself before it looks for the other, so at least one of them sees it.
  ++changes_under_way;
  while (forks_under_way > 0 && SteadyClock::now() < fork_deadline.load()) {
    --changes_under_way;
    sleep_briefly();
    ++changes_under_way;
  }
}

DeferredFork::~DeferredFork() {
  --changes_under_way;
}

} // namespace syclcache::os
