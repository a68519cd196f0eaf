#pragma once

#include "os/system_calls.hpp"

#include <functional>
#include <mutex>
#include <string_view>
#include <tuple>

namespace syclcache::test {

/// One of the library's file system calls, before it is made.
struct Call {
  std::string_view name;
  /// The file, or the directory in which `path` is looked up.
  int descriptor;
  std::string_view path;

  operator std::string_view() const { return name; }
};

/// While it lives, `before` is told of each file system call of the library. If it returns an error
/// number, the call fails with that instead of being made.
class Interception {
public:
  using Observer = std::function<int(const Call&)>;

  /// In place of an error number: a read or a write moves only half of its bytes.
  static constexpr int cut_short = -1;

  explicit Interception(Observer before) {
    observer() = std::move(before);
    using Calls = os::SystemCalls;
    static_assert(sizeof(Calls) == 16 * sizeof(Calls::open), "a call is missing here");
    wrap<&Calls::open>("open");
    wrap<&Calls::close>("close");
    wrap<&Calls::duplicate>("duplicate");
    wrap<&Calls::status>("status");
    wrap<&Calls::status_at>("status_at");
    wrap<&Calls::read>("read");
    wrap<&Calls::write>("write");
    wrap<&Calls::list>("list");
    wrap<&Calls::lock>("lock");
    wrap<&Calls::touch>("touch");
    wrap<&Calls::change_mode>("change_mode");
    wrap<&Calls::change_owner>("change_owner");
    wrap<&Calls::make_directory>("make_directory");
    wrap<&Calls::link>("link");
    wrap<&Calls::rename>("rename");
    wrap<&Calls::unlink>("unlink");
  }
  Interception(const Interception&) = delete;
  Interception& operator=(const Interception&) = delete;
  ~Interception() { os::system_calls = real; }

  static inline const os::SystemCalls real = os::system_calls;

private:
  static Observer& observer() {
    static Observer instance;
    return instance;
  }

  static int observe(const Call& call) {
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    return observer()(call);
  }

  /// The first string among a call's arguments. Read and write have none, as their bytes are void.
  static std::string_view path_among() { return {}; }
  static std::string_view path_among(auto first, auto... rest) {
    if constexpr (std::is_same_v<decltype(first), const char*>) {
      return first;
    } else {
      return path_among(rest...);
    }
  }

  template <auto member>
  static void wrap(std::string_view call) {
    static const std::string_view name = call;
    os::system_calls.*member = [](auto... given) -> decltype((real.*member)(given...)) {
      std::tuple arguments(given...);
      const int error = observe({name, std::get<0>(arguments), path_among(given...)});
      if constexpr ((std::is_same_v<decltype(given), off_t> || ...)) {
        std::get<2>(arguments) -= error == cut_short ? std::get<2>(arguments) / 2 : 0;
      }
      if (error <= 0) {
        return std::apply(real.*member, arguments);
      }
      // Linux frees the descriptor even when close fails.
      if (name == "close") {
        std::apply(real.*member, arguments);
      }
      errno = error;
      return -1;
    };
  }
};

} // namespace syclcache::test
