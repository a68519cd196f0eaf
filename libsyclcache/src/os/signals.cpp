#include "os/signals.hpp"

#include <atomic>
#include <csignal>
#include <initializer_list>

#include <unistd.h>

namespace syclcache {
namespace {

// The handler writes `waiting_signal` and then reads `guards`; a guard does the reverse. So at
// least one of them sees that both a signal has come and no guard is left.
std::atomic<int> waiting_signal;
std::atomic<int> guards;

void die_of(int signal) {
  std::signal(signal, SIG_DFL);
  ::kill(::getpid(), signal);
}

void on_signal(int signal) {
  waiting_signal = signal;
  if (guards == 0) {
    die_of(signal);
  }
}

} // namespace

void defer_signals_for_cleanup() {
  for (const int signal : {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGPIPE}) {
    struct sigaction action{};
    if (::sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) {
      action.sa_handler = on_signal;
      action.sa_flags = SA_RESTART;
      ::sigaction(signal, &action, nullptr);
    }
  }
}

void throw_if_interrupted() {
  if (waiting_signal != 0) {
    throw Interrupted();
  }
}

CleanupGuard::CleanupGuard() {
  ++guards;
}

CleanupGuard::~CleanupGuard() {
  if (--guards == 0 && waiting_signal != 0) {
    die_of(waiting_signal);
  }
}

} // namespace syclcache
