#include "backend/backend.hpp"

#include "os/library.hpp"
#include "os/text.hpp"

#include <dlfcn.h>
#include <syclcache/error.hpp>

namespace syclcache {

Loader::Loader(std::string_view name, std::string_view package)
    : file_(concat("lib", name, ".so.1")),
      handle_(::dlopen(file_.c_str(), RTLD_LAZY | RTLD_NOLOAD)) {
  if (handle_ == nullptr) {
    // Python wheels bring a private copy, with a hash in its name.
    if (const auto renamed = os::library_named(concat("lib", name, '-'))) {
      file_ = renamed->path;
    }
    handle_ = ::dlopen(file_.c_str(), RTLD_LAZY);
  }
  if (handle_ == nullptr) {
    throw error(errc::driver_failed, concat(::dlerror(), ". Install ", package,
                                            ", or add its folder to LD_LIBRARY_PATH."));
  }
}

void* Loader::find(const char* name) const {
  return ::dlsym(handle_, name);
}

void* Loader::need(const char* name) const {
  void* function = find(name);
  if (function == nullptr) {
    throw error(errc::driver_failed, concat(file_, " has no ", name, ". Install a newer one."));
  }
  return function;
}

error::error(errc code, const std::string& message, int driver_code, std::string build_log)
    : std::runtime_error(message), code_(code), driver_code_(driver_code),
      build_log_(std::make_shared<const std::string>(std::move(build_log))) {}

error::~error() = default;

} // namespace syclcache
