#pragma once

#include "intel/selection.hpp"
#include "key/key.hpp"

#include <memory>
#include <string>
#include <vector>

// What the linked library needs of a driver. backend/ has OpenCL and Level Zero behind it. Every
// failure is a syclcache::error, and a driver that is short of memory gives errc::out_of_memory.
namespace syclcache {

class DriverKernel {
public:
  virtual ~DriverKernel() = default;
  virtual void* handle() const = 0;
  virtual void set_argument(std::uint32_t index, std::size_t size, const void* value) = 0;
};

/// It outlives its kernels, and its backend outlives it.
class DriverProgram {
public:
  virtual ~DriverProgram() = default;
  virtual void* handle() const = 0;
  virtual const std::string& log() const = 0;
  /// About how many bytes the driver holds for it. Asking must be cheap on every driver.
  virtual std::uint64_t size() const = 0;
  virtual std::vector<std::string> kernel_names() const = 0;
  /// errc::unknown_kernel if there is none.
  virtual std::unique_ptr<DriverKernel> create_kernel(const std::string& name) const = 0;
};

/// One context of a driver. Devices go by their index. Any thread may call at any time.
class Backend {
public:
  virtual ~Backend() = default;
  virtual Api api() const = 0;
  virtual const std::vector<void*>& devices() const = 0;
  virtual const DeviceCapabilities& capabilities(std::size_t device) const = 0;

  /// Takes the request through process_cache(), under the key that a hook would give the same
  /// work. It is a Build, a Compile of source, or a Link of Compiles; its headers are tracked and
  /// its constants canonical. If `why_uncacheable` is not empty, it is only built and counted.
  virtual std::unique_ptr<DriverProgram> make(const BuildRequest& request, std::size_t device,
                                              const std::string& why_uncacheable) = 0;

  /// Loads a Build of a native image. errc::no_suitable_image if the driver refuses the binary, or
  /// accepts it only by compiling the SPIR-V inside it.
  virtual std::unique_ptr<DriverProgram> load(const BuildRequest& request, std::size_t device) = 0;

  virtual std::unique_ptr<DriverProgram> adopt(void* handle, std::size_t device) = 0;
};

} // namespace syclcache
