#pragma once

#include "cache/builder.hpp"
#include "intel/foreign_binary.hpp"
#include "intel/selection.hpp"
#include "key/key.hpp"
#include "os/text.hpp"

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <syclcache/error.hpp>
#include <syclcache/handles.h>

// The interface through which the linked library uses a driver, and what its OpenCL and Level Zero
// implementations share. Every failure is a syclcache::error, and a driver that is short of memory
// gives errc::out_of_memory.

namespace syclcache {

/// Owns a driver's kernel.
class DriverKernel {
public:
  virtual ~DriverKernel() = default;
  virtual void* handle() const = 0;
  virtual void set_argument(std::uint32_t index, std::size_t size, const void* value) = 0;

  /// For the first kernel that comes from a part of a deferred program, or from its whole, this
  /// says whether that was a hit or was built.
  std::optional<Outcome> outcome;
};

/// Owns a driver's program or module. It must outlive its kernels, and its backend must outlive it.
class DriverProgram {
public:
  virtual ~DriverProgram() = default;
  virtual void* handle() const = 0;
  virtual const std::string& log() const = 0;
  /// Returns about how many bytes the driver holds for the program. Asking must be cheap on every
  /// driver.
  virtual std::uint64_t size() const = 0;
  virtual std::vector<std::string> kernel_names() const = 0;
  /// Creates a kernel. Throws errc::unknown_kernel if the program has none of that name.
  virtual std::unique_ptr<DriverKernel> create_kernel(const std::string& name) const = 0;

  /// For a program from Backend::make(), this says whether it was a hit, built or deferred.
  std::optional<Outcome> outcome;
};

/// One context of a driver. Devices are named by their index. Any thread may call at any time.
class Backend {
public:
  virtual ~Backend() = default;
  virtual Api api() const = 0;
  virtual const std::vector<void*>& devices() const = 0;
  virtual const DeviceCapabilities& capabilities(std::size_t device) const = 0;

  /// Takes the request through process_cache(), under the key that a hook would give the same work.
  /// The request is a Build, a Compile of source, or a Link of Compiles; its headers are tracked
  /// and its constants canonical. If `why_uncacheable` is not empty, it is only built and counted.
  virtual std::unique_ptr<DriverProgram> make(const BuildRequest& request, std::size_t device,
                                              const std::string& why_uncacheable,
                                              const OnMiss& on_miss) = 0;

  /// Loads a Build of a native image. Returns null if the driver refuses the binary, or accepts it
  /// only by compiling the SPIR-V inside it.
  virtual std::unique_ptr<DriverProgram> load(const BuildRequest& request, std::size_t device) = 0;

  /// Returns what the driver would compile in place of loading a Build of a native image, if
  /// anything. make() takes the request in it.
  virtual std::optional<Recompilation> recompilation(const BuildRequest& /*request*/,
                                                     std::size_t /*device*/) {
    return std::nullopt;
  }

  /// Wraps a program or a module that the caller has built.
  virtual std::unique_ptr<DriverProgram> adopt(void* handle, std::size_t device) = 0;
};

/// Creates the backend of an OpenCL context. With no devices, it takes all of the context's. Each
/// API's loader is opened when its first backend is made, so a program needs only the one it uses.
std::shared_ptr<Backend> make_opencl_backend(_cl_context* context, std::vector<void*> devices);

std::shared_ptr<Backend> make_level_zero_backend(_ze_context_handle_t* context,
                                                 std::vector<void*> devices);

/// An API's loader library, opened at run time. It is never closed, since the host's handles lead
/// into it.
class Loader {
public:
  /// Opens lib`name`.so.1, and prefers a copy that the host has loaded, also under another file
  /// name. Throws errc::driver_failed, which names the package that has it.
  Loader(std::string_view name, std::string_view package);

  /// Returns the address of a function, or null if there is none.
  void* find(const char* name) const;

  /// Sets `function` to the function of that name. Throws errc::driver_failed if there is none.
  template <class Function>
  void need(Function& function, const char* name) const {
    function = reinterpret_cast<Function>(need(name));
  }

private:
  void* need(const char* name) const;

  std::string file_;
  void* handle_;
};

// The functions below make the errors that read the same on both APIs.

/// Returns an error whose message is `what`, which says what failed and how, followed by the build
/// log, which is what the user needs to see.
inline error failure_with_log(errc code, std::string_view what, int driver_code, std::string log) {
  const std::string_view said = trim(log);
  const std::string message = concat(what, said.empty() ? "" : ":\n", said);
  return {code, message, driver_code, std::move(log)};
}

/// Throws the cause of a failed load if that is a lack of memory. A refused binary is remembered
/// and another image is tried, so a lack of memory must not pass for a refusal.
inline void throw_if_out_of_memory(const error& cause) {
  if (cause.code() == errc::out_of_memory) {
    throw cause;
  }
}

inline error native_link_input() {
  return {errc::no_suitable_image,
          "a native image cannot be compiled or linked. Register its SPIR-V as well."};
}

inline std::string setting_argument(std::uint32_t index, std::string_view kernel) {
  return concat("setting argument ", index, " of the kernel '", printable(kernel), '\'');
}

inline error missing_kernel(std::string_view name, int driver_code) {
  return {errc::unknown_kernel, concat("the program has no kernel '", printable(name), '\''),
          driver_code};
}

} // namespace syclcache
