#pragma once

#include "os/system_calls.hpp"

#include <functional>
#include <mutex>
#include <string_view>

namespace syclcache::test {

/// While it lives, `before` is told of each file system call of the library, by name. If it returns
/// an error number, the call fails with that instead of being made.
class Interception {
public:
  using Observer = std::function<int(std::string_view call)>;

  explicit Interception(Observer before) {
    observer() = std::move(before);
    using Calls = os::SystemCalls;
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

  static int observe(std::string_view call) {
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    return observer()(call);
  }

  template <auto member>
  static void wrap(std::string_view call) {
    static const std::string_view name = call;
    os::system_calls.*member = [](auto... arguments) -> decltype((real.*member)(arguments...)) {
      const int error = observe(name);
      // Linux frees the descriptor even when close fails.
      const auto result = error == 0 || name == "close" ? (real.*member)(arguments...) : -1;
      errno = error != 0 ? error : errno;
      return error != 0 ? -1 : result;
    };
  }
};

} // namespace syclcache::test
