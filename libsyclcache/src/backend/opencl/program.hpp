#pragma once

#include "backend/opencl/query.hpp"
#include "key/request.hpp"
#include "os/buffer.hpp"

#include <span>
#include <string_view>
#include <utility>

namespace syclcache::opencl {

/// One reference to a program, or none.
class Program {
public:
  Program() = default;
  /// Takes over a reference that the caller has.
  Program(const Dispatch& cl, cl_program handle) : cl_(&cl), handle_(handle) {}
  static Program retain(const Dispatch& cl, cl_program handle);

  Program(Program&& other) noexcept : cl_(other.cl_), handle_(other.detach()) {}
  Program& operator=(Program&& other) noexcept;
  ~Program();

  explicit operator bool() const { return handle_ != nullptr; }
  cl_program get() const { return handle_; }
  /// Hands the reference to the caller.
  cl_program detach() { return std::exchange(handle_, nullptr); }

private:
  const Dispatch* cl_ = nullptr;
  cl_program handle_ = nullptr;
};

/// A new program of source or SPIR-V, with its constants set. Throws DriverError.
Program create_program(const Dispatch& cl, cl_context context, const Image& image,
                       const Constants& constants);

/// What the driver made of a request for these devices, with a binary for each. Nothing if the
/// driver refuses one, or accepts it only by compiling the SPIR-V inside it. `code`, if given,
/// takes the error of the call that failed.
Program load_program(const Dispatch& cl, cl_context context, const Devices& devices,
                     std::span<const std::string_view> binaries, const BuildRequest& request,
                     cl_int* code = nullptr);

/// What a request yields: an executable, an object or a library.
cl_program_binary_type result_type(const BuildRequest& request);

/// Empty if the driver has none. Throws DriverError. `built` are the devices of the program's
/// latest build, which must have been in the context's order.
Buffer read_binary(const Dispatch& cl, cl_program program, cl_device_id device,
                   const Devices& built);

std::vector<std::string> read_kernel_names(const Dispatch& cl, cl_program program);

std::string read_build_log(const Dispatch& cl, cl_program program, cl_device_id device);

} // namespace syclcache::opencl
