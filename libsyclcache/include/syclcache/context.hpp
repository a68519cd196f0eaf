#pragma once

#include <syclcache/image.hpp>
#include <syclcache/program.hpp>

#include <initializer_list>
#include <span>

// Contexts, from which a program gets its kernels by name.

namespace syclcache {

class DeviceContext;

/// Holds a cl_device_id or a ze_device_handle_t. A default-constructed one stands for the first
/// device of the context or bundle that it is given to.
class device {
public:
  device() noexcept = default;
  device(_cl_device_id* handle) noexcept : handle_(handle) {}
  device(_ze_device_handle_t* handle) noexcept : handle_(handle) {}

  void* handle() const noexcept { return handle_; }
  bool operator==(const device&) const noexcept = default;

private:
  void* handle_ = nullptr;
};

/// What a context keeps in memory.
struct memory_use {
  /// An estimate of what the cached programs hold, in the library and in the driver.
  std::uint64_t bytes = 0;
  std::uint64_t programs = 0;
  std::uint64_t evictions = 0;
};

/// A driver's context, with the programs and kernels that have been made for it. Asking again
/// returns the same object, or throws the same error; threads that ask at once share one build.
/// Copies refer to the same context, and any thread may use it at any time.
class SYCLCACHE_API context {
public:
  /// Retains the driver's context. Without devices, it takes all of that context's.
  context(const registry& images, _cl_context* handle, std::span<const device> devices = {});
  /// Uses a Level Zero context, which must outlive this object and all that comes from it.
  context(const registry& images, _ze_context_handle_t* handle, std::span<const device> devices);

  /// These take the devices as a braced list.
  context(const registry& images, _cl_context* handle, std::initializer_list<device> devices)
      : context(images, handle, std::span(devices)) {}
  context(const registry& images, _ze_context_handle_t* handle,
          std::initializer_list<device> devices)
      : context(images, handle, std::span(devices)) {}

  std::vector<device> devices() const;
  bool operator==(const context& other) const noexcept { return state_ == other.state_; }

  /// Returns the kernel from the registered image that suits the device best, linked with the
  /// images that export what it imports. Once the kernel is in memory, this takes no system call
  /// and no allocation.
  kernel get_kernel(std::string_view name, device target = {}) const;

  /// Returns the image that get_kernel() takes the kernel from. It compiles nothing, but loads a
  /// native image to see whether the driver accepts it.
  image image_for(std::string_view kernel_name, device target = {}) const;

  /// Returns the program of one image. `options` are added to the image's own. If the build is
  /// deferred, its errors come from program::get_kernel().
  program get_program(const image& source, device target = {}, std::string_view options = {},
                      const constant_values& constants = {}) const;

  /// Returns the program of OpenCL C source that is not registered. Its headers are read anew at
  /// each call.
  program build_source(std::string_view source, device target = {},
                       std::string_view options = {}) const;

  /// Wraps a program that was built elsewhere. It enters no cache, since nobody knows how it was
  /// built. An OpenCL program is retained; a module stays the caller's and must outlive the result.
  program adopt(_cl_program* built, device target = {}) const;
  program adopt(_ze_module_handle_t* built, device target = {}) const;

  /// Sets the number of bytes above which programs that nobody holds are released, least recently
  /// used first. 0 means no limit. The initial value is the setting `memory_limit`.
  void set_memory_limit(std::uint64_t bytes) const;
  memory_use memory() const;

private:
  friend Access;
  std::shared_ptr<DeviceContext> state_;
};

} // namespace syclcache
