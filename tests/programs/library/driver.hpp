#pragma once

#include <syclcache/syclcache.hpp>

/// A new context on all devices of the first driver, and what a host does there without the
/// library. Failures of the driver throw std::runtime_error.
class Driver {
public:
  virtual ~Driver() = default;

  virtual std::vector<syclcache::device> devices() const = 0;
  virtual syclcache::context open(const syclcache::registry& images,
                                  std::span<const syclcache::device> devices) const = 0;
  /// These name the driver's handles in braced lists: the second device, and the first two.
  virtual std::vector<syclcache::context>
  open_with_braces(const syclcache::registry& images) const = 0;
  virtual syclcache::context open_null(const syclcache::registry& images) const = 0;

  /// Builds one SPIR-V module or links several for the first device, and has `owner` adopt the
  /// result. With no module, it offers a null handle.
  virtual syclcache::program build_for(const syclcache::context& owner,
                                       const std::vector<std::string>& modules, bool finish) = 0;

  /// Sets the argument of a kernel that must set out[i] to i + N and, on a CPU, runs it. Says
  /// "result N", or "ready" on a GPU: a simulated one runs nothing. Any thread may call.
  virtual std::string run(const syclcache::kernel& kernel) const = 0;
};

/// Returns the status of an OpenCL launch with work-groups of uneven size, and does not wait for
/// it. On a simulated GPU the process must then end without its destructors.
int launch_unevenly(const syclcache::kernel& kernel);

std::unique_ptr<Driver> opencl_driver();
std::unique_ptr<Driver> level_zero_driver();
