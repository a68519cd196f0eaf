#pragma once

#include <string>
#include <string_view>

namespace syclcache {

/// An API's loader. It is never closed, since the host's handles lead into it.
class Loader {
public:
  /// Opens lib`name`.so.1, and prefers a copy that the host has loaded, also under another file
  /// name. Throws errc::driver_failed, which names the package that has it.
  Loader(std::string_view name, std::string_view package);

  /// Null if there is no such function.
  void* find(const char* name) const;

  /// Throws errc::driver_failed if there is none.
  template <class Function>
  void need(Function& function, const char* name) const {
    function = reinterpret_cast<Function>(need(name));
  }

private:
  void* need(const char* name) const;

  std::string file_;
  void* handle_;
};

} // namespace syclcache
