#pragma once

#include "backend/opencl/query.hpp"
#include "intel/foreign_binary.hpp"
#include "key/request.hpp"
#include "os/bytes.hpp"

#include <span>
#include <string_view>
#include <utility>

// Creates OpenCL programs from images and from binaries, and reads what a build has left in them.
// Nothing here uses the cache.

namespace syclcache::opencl {

/// Owns one reference to a program, or none.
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

/// Creates a program from source or SPIR-V, and sets its constants. Throws DriverError.
Program create_program(const Dispatch& cl, cl_context context, const Image& image,
                       const Constants& constants);

/// Creates the program of a request from one binary for each device. Returns an empty Program if
/// the driver refuses a binary, or accepts it only by compiling the SPIR-V inside it. `code`, if
/// given, takes the error of the call that failed.
Program load_program(const Dispatch& cl, cl_context context, const Devices& devices,
                     std::span<const std::string_view> binaries, const BuildRequest& request,
                     cl_int* code = nullptr);

/// Returns what the driver would compile if it were given the binary for this device, or nothing if
/// it would load or refuse it.
std::optional<Recompilation> find_recompilation(const Dispatch& cl, cl_context context,
                                                cl_device_id device, std::string_view binary);

/// Returns what a request yields: an executable, an object or a library.
cl_program_binary_type result_type(const BuildRequest& request);

/// Returns the program's binary for a device, which is empty if the driver has none. `built` are
/// the devices of the program's latest build, which must have been in the context's order. Throws
/// DriverError.
Buffer read_binary(const Dispatch& cl, cl_program program, cl_device_id device,
                   const Devices& built);

std::vector<std::string> read_kernel_names(const Dispatch& cl, cl_program program);

std::string read_build_log(const Dispatch& cl, cl_program program, cl_device_id device);

/// Returns whether the request gives an executable that allows non-uniform work-groups, on a driver
/// that may forget this when it loads the binary. On Intel's GPU driver that permission is not part
/// of the code. A link inherits it from its objects. A program that is made from binaries takes it
/// only from the options that are recorded in the binary, and a link's binary has none of its
/// objects' options.
bool forgets_non_uniform_groups(const Dispatch& cl, cl_device_id device,
                                const BuildRequest& request);

/// Tells such a driver to allow non-uniform work-groups, for a program that was made from binaries
/// and has not been built yet. Nothing is compiled. Returns whether the driver has taken note.
bool allow_non_uniform_groups(const Dispatch& cl, cl_program program, cl_device_id device);

} // namespace syclcache::opencl
