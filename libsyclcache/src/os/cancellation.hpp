#pragma once

#include <chrono>
#include <thread>

#include <pthread.h>

namespace syclcache::os {

/// While it lives, a pthread_cancel() of this thread has to wait. Taking effect in a destructor or
/// another noexcept function, it would end the whole process. Taking effect in a driver, it would
/// leave locks held that our destructors then need.
class DeferredCancellation {
public:
  DeferredCancellation() { ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &previous_); }
  DeferredCancellation(const DeferredCancellation&) = delete;
  DeferredCancellation& operator=(const DeferredCancellation&) = delete;
  ~DeferredCancellation() { ::pthread_setcancelstate(previous_, nullptr); }

private:
  int previous_ = PTHREAD_CANCEL_ENABLE;
};

/// For the functions of the C library that are cancellation points.
template <auto function, class... Arguments>
auto uncancelled(Arguments... arguments) {
  const DeferredCancellation deferred;
  return function(arguments...);
}

inline void sleep_uncancelled(std::chrono::nanoseconds time) {
  const DeferredCancellation deferred;
  std::this_thread::sleep_for(time);
}

} // namespace syclcache::os
