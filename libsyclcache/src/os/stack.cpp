#include "os/stack.hpp"

#include <algorithm>
#include <cstdint>
#include <exception>
#include <new>

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>
#include <unistd.h>

namespace syclcache::os {
namespace {

constexpr std::size_t large_stack_size = std::size_t{8} << 20;

struct StackTask {
  const std::function<void()>& work;
  std::exception_ptr failure;
};

/// makecontext() cannot pass a pointer.
constinit thread_local StackTask* next_stack_task = nullptr;

void run_stack_task() {
  StackTask& task = *next_stack_task;
  try {
    task.work();
  } catch (...) {
    task.failure = std::current_exception();
  }
}

} // namespace

std::size_t stack_room() {
  const auto here = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  // For the main thread, pthread_getattr_np() would read /proc/self/maps. The kernel's random bytes
  // lie near the top of that stack.
  if (rlimit limit{}; ::gettid() == ::getpid() && ::getrlimit(RLIMIT_STACK, &limit) == 0) {
    const std::size_t size = std::min<rlim_t>(limit.rlim_cur, 8 * large_stack_size);
    if (const std::size_t used = ::getauxval(AT_RANDOM) - here; used < size) {
      return size - used;
    }
  }
  pthread_attr_t attributes;
  void* bottom = nullptr;
  std::size_t size = 0;
  if (::pthread_getattr_np(::pthread_self(), &attributes) == 0) {
    ::pthread_attr_getstack(&attributes, &bottom, &size);
    ::pthread_attr_destroy(&attributes);
  }
  const std::size_t room = here - reinterpret_cast<std::uintptr_t>(bottom);
  return room < size ? room : 0;
}

void on_large_stack(const std::function<void()>& work) {
  void* stack = ::mmap(nullptr, large_stack_size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
  if (stack == MAP_FAILED) {
    throw std::bad_alloc();
  }
  // An overflow then faults, and does not write into other memory.
  ::mprotect(stack, ::getpagesize(), PROT_NONE);
  StackTask task{work, nullptr};
  next_stack_task = &task;
  ucontext_t caller;
  ucontext_t callee;
  ::getcontext(&callee);
  callee.uc_stack = {.ss_sp = stack, .ss_size = large_stack_size};
  callee.uc_link = &caller;
  ::makecontext(&callee, run_stack_task, 0);
  ::swapcontext(&caller, &callee);
  next_stack_task = nullptr;
  ::munmap(stack, large_stack_size);
  if (task.failure) {
    std::rethrow_exception(task.failure);
  }
}

} // namespace syclcache::os
