#pragma once

#include <syclcache/handles.h>

#include <memory>
#include <stdexcept>
#include <string>

// The errors of the C++ interface.

namespace syclcache {

/// The kinds of failure. The numbers are those of the C interface's syclcache_status.
enum class errc {
  invalid_argument = 1,
  /// An image or a property file is malformed.
  invalid_image = 2,
  /// No registered image, or not this program or bundle, has a kernel of that name.
  unknown_kernel = 3,
  /// Some images have the kernel, but none suits the device. The message says why for each.
  no_suitable_image = 4,
  /// Different images have the kernel and suit the device equally well. Ask for one image's
  /// program.
  ambiguous_kernel = 5,
  /// A bundle is not in the state that the call needs.
  wrong_state = 6,
  /// The device or the context is not the one that the object belongs to.
  wrong_device = 7,
  /// A compile or a link failed, or an import could not be resolved. See build_log().
  build_failed = 8,
  /// The mode is require-hit, and the cache has no entry.
  not_cached = 9,
  out_of_memory = 10,
  /// The driver's loader is missing, or the driver failed in some other way.
  driver_failed = 11,
};

/// The only exception that the library throws, apart from std::bad_alloc and what a callback
/// throws. Trouble with the cache on disk is never an error: it ends in a build.
class SYCLCACHE_API error : public std::runtime_error {
public:
  error(errc code, const std::string& message, int driver_code = 0, std::string build_log = {});
  ~error() override;

  errc code() const noexcept { return code_; }
  /// Returns the driver's cl_int or ze_result_t, or 0 if there is none.
  int driver_code() const noexcept { return driver_code_; }
  const std::string& build_log() const noexcept { return *build_log_; }

private:
  errc code_;
  int driver_code_;
  std::shared_ptr<const std::string> build_log_;
};

} // namespace syclcache
