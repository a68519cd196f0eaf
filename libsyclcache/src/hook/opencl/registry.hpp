#pragma once

#include "backend/opencl/job.hpp"

#include <map>
#include <memory>
#include <mutex>
#include <optional>

namespace syclcache::opencl::layer {

/// What the layer says of some of a program's devices in the driver's place.
struct Overlay {
  /// The stand-in. None if the host's own program has the code, as after a link, or none has.
  std::shared_ptr<const Program> stand_in;
  std::vector<DevicePart> parts;
  cl_build_status status = CL_BUILD_SUCCESS;
  cl_program_binary_type type = CL_PROGRAM_BINARY_TYPE_EXECUTABLE;

  Devices devices() const;
  const DevicePart* part_for(cl_device_id device) const;
  /// Kernels are declared alike for all devices, so any device's answers will do.
  std::string_view answers() const { return parts.back().answers; }
};

/// A part for each device, all with these options and this log.
std::vector<DevicePart> equal_parts(const Devices& devices, const std::string& options,
                                    const std::string& log);

/// How an object or a library was made, for the key of a link that takes it.
struct LinkInput {
  BuildRequest request;
  Devices devices;
  /// A compile of SPIR-V that has been promised and not done: a link that hits does not need it.
  bool deferred = false;
};

/// All that a build or a compile was asked with, so that it can be repeated.
struct Recipe {
  BuildRequest request;
  std::vector<Header> embedded;
  /// If not, nothing tells whether the driver would read the same files again.
  bool is_trackable = true;
  /// Whether the driver has been given it on the host's own program.
  bool was_run_in_place = false;
};

/// The part of a program's record that changes. It is small, so that it can be copied out.
struct ProgramState {
  /// The host's references and kernels. The record lasts while there are any of either.
  unsigned references = 1;
  unsigned kernels = 0;
  bool building = false;
  /// Null until the host's own program has been given to the driver's compiler. Then the devices
  /// for which that last made an executable, as far as they are known.
  std::shared_ptr<const Devices> built_in_place;
  std::shared_ptr<const Overlay> overlay;
  std::shared_ptr<const LinkInput> link_input;
};

/// A program that the host made of source or SPIR-V, or by a link.
class TrackedProgram {
public:
  TrackedProgram(cl_program host_handle, cl_context its_context, std::optional<Image> its_image)
      : handle(host_handle), context(its_context), image(std::move(its_image)) {}

  cl_program const handle;
  cl_context const context;
  const std::optional<Image> image;

  /// Held for a whole build, and while the two members below are used.
  std::mutex build_mutex;
  Constants constants;
  /// The last one, for each device that a build or a compile has ever named. Null while
  /// the first is under way, or if it went past the cache.
  std::map<cl_device_id, std::shared_ptr<const Recipe>> recipes;

  ProgramState state() const;
  void update(const std::function<void(ProgramState&)>& change);

  /// The driver has worked on the host's own program, and from now on speaks for it.
  void note_real_build(const Devices& with_executable);

  /// The program that has the code: the stand-in, or else the host's own. `keep_alive` holds it
  /// even if another thread builds again.
  cl_program code(std::shared_ptr<const Overlay>& keep_alive) const;

private:
  friend class Registry;
  ProgramState state_;
};

using ProgramPointer = std::shared_ptr<TrackedProgram>;

/// Finds the layer's records from the host's handles, and ends their lives. The driver is never
/// called under its lock, since drivers call the host back.
class Registry {
public:
  static void add(const ProgramPointer& program);
  /// Null for a program that the layer leaves alone.
  static ProgramPointer find(cl_program handle);

  static cl_int retain(cl_program handle);
  static cl_int release(cl_program handle);

  static void add(cl_kernel kernel, const ProgramPointer& program);
  static ProgramPointer program_of(cl_kernel kernel);

  static cl_int retain(cl_kernel kernel);
  static cl_int release(cl_kernel kernel);

private:
  static cl_int release_for_good(const ProgramPointer& program);
};

} // namespace syclcache::opencl::layer
