#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

namespace syclcache {

template <auto call>
class Wrappers;

/// A pool of plain functions that do `call(next, arguments...)`, each for a `next` of its own. One
/// name can mean several functions in a process: one for each OpenCL platform, or for each Level
/// Zero loader and its table. The preload library uses this too, so it must need no C++ runtime.
template <class Result, class Function, class... Arguments, Result (*call)(Function, Arguments...)>
class Wrappers<call> {
public:
  /// Returns the wrapper for `next`, which is the same at each call. A wrapper is returned as it
  /// is. Returns null if `next` is null or the pool is used up.
  static Function around(Function next) { return choose(next, std::make_index_sequence<count>()); }

  static void* around_address(void* next) {
    return reinterpret_cast<void*>(around(reinterpret_cast<Function>(next)));
  }

private:
  static constexpr std::size_t count = 8;

  template <std::size_t index>
  static Result wrapper(Arguments... arguments) {
    return call(nexts_[index], arguments...);
  }

  template <std::size_t... indexes>
  static Function choose(Function next, std::index_sequence<indexes...> /*all*/) {
    constexpr Function wrappers[] = {wrapper<indexes>...};
    for (std::size_t index = 0; index < count && next != nullptr; ++index) {
      Function taken_by = nullptr;
      if (next == wrappers[index] || nexts_[index].compare_exchange_strong(taken_by, next) ||
          taken_by == next) {
        return wrappers[index];
      }
    }
    return nullptr;
  }

  static constinit inline std::atomic<Function> nexts_[count]{};
};

} // namespace syclcache
