#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

namespace syclcache::level_zero::preload {

template <auto call>
class StandIns;

/// Plain functions that do `call(next, arguments...)`, each for a `next` of its own. A process can
/// hold several loaders, and one loader's export and its table are different functions.
template <class Result, class Function, class... Arguments, Result (*call)(Function, Arguments...)>
class StandIns<call> {
public:
  /// The same for the same function. Null, a stand-in, or one too many comes back as it is.
  static Function of(Function next) { return choose(next, std::make_index_sequence<count>()); }

private:
  static constexpr std::size_t count = 8;

  template <std::size_t index>
  static Result stand_in(Arguments... arguments) {
    return call(nexts_[index], arguments...);
  }

  template <std::size_t... indexes>
  static Function choose(Function next, std::index_sequence<indexes...> /*all*/) {
    constexpr Function stand_ins[] = {stand_in<indexes>...};
    for (std::size_t index = 0; index < count && next != nullptr; ++index) {
      Function taken_by = nullptr;
      if (next == stand_ins[index] || nexts_[index].compare_exchange_strong(taken_by, next) ||
          taken_by == next) {
        return stand_ins[index];
      }
    }
    return next;
  }

  static constinit inline std::atomic<Function> nexts_[count]{};
};

} // namespace syclcache::level_zero::preload
