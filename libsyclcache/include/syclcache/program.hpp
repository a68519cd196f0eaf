#pragma once

#include <syclcache/error.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

// Built programs and their kernels.

namespace syclcache {

class Access;
class LoadedKernel;
class LoadedProgram;

/// Says where a call has found the code of a program or a kernel. Each load and each build is
/// reported to one call, and the calls after it get `memory`.
enum class code_origin {
  /// The context had it already.
  memory,
  /// It was loaded from an entry of the cache on disk, whichever process has made that.
  disk,
  /// The driver has compiled or linked it.
  build,
  /// It is a registered native image, which needs neither the cache nor a compiler.
  native_image,
  /// The program is going to be built in parts, so each of its kernels has an origin of its own.
  deferred,
  /// It was given to context::adopt().
  adopted,
};

/// A driver's kernel. Copies refer to the same one, and keep it and its program in memory. On
/// Level Zero, keep a copy until the kernel has finished running.
class SYCLCACHE_API kernel {
public:
  kernel(const kernel& other) noexcept;
  kernel& operator=(const kernel& other) noexcept;
  ~kernel();

  const std::string& name() const noexcept;
  /// Returns where the code came from when this handle was fetched. That is the origin of the
  /// program or the bundle that it was fetched from, or else that of the kernel's part.
  code_origin origin() const noexcept;
  bool operator==(const kernel& other) const noexcept { return state_ == other.state_; }

  /// These return the driver's handle for queries, or null on the other API. To set arguments, take
  /// a kernel_lock. If the image is built in parts, CL_KERNEL_PROGRAM gives the kernel's part.
  _cl_kernel* opencl() const noexcept;
  _ze_kernel_handle_t* level_zero() const noexcept;

private:
  friend Access;
  explicit kernel(std::shared_ptr<LoadedKernel> state) noexcept : state_(std::move(state)) {}
  std::shared_ptr<LoadedKernel> state_;
};

/// Locks a kernel's arguments, which all threads share. Hold it from the first argument until the
/// launch has been enqueued.
class SYCLCACHE_API kernel_lock {
public:
  explicit kernel_lock(const kernel& locked);
  kernel_lock(const kernel_lock&) = delete;
  kernel_lock& operator=(const kernel_lock&) = delete;
  ~kernel_lock();

  /// Sets an argument, as clSetKernelArg and zeKernelSetArgumentValue do.
  void set_argument(std::uint32_t index, std::size_t size, const void* value);

private:
  kernel kernel_;
};

/// A driver's executable program or module, for one device. Copies refer to the same one. The build
/// of a large DPC++ image may be deferred, and then done in parts: see syclcache-parts(7).
class SYCLCACHE_API program {
public:
  /// Returns the kernel of this name, which is the same object each time. If the build was
  /// deferred, this may compile the kernel, and throw build_failed or not_cached.
  kernel get_kernel(std::string_view name) const;
  std::vector<std::string> kernel_names() const;
  /// Returns the log of the real build, also when the program came from the cache. If the build was
  /// deferred, this builds the whole image.
  const std::string& build_log() const noexcept;
  /// Returns where the code came from when this handle was fetched.
  code_origin origin() const noexcept;
  bool operator==(const program& other) const noexcept { return state_ == other.state_; }

  /// These return the driver's handle, which the library still owns, or null on the other API. If
  /// the build was deferred, they build the whole image, and return null if that fails.
  _cl_program* opencl() const noexcept;
  _ze_module_handle_t* level_zero() const noexcept;

private:
  friend Access;
  explicit program(std::shared_ptr<LoadedProgram> state) noexcept : state_(std::move(state)) {}
  std::shared_ptr<LoadedProgram> state_;
};

} // namespace syclcache
