#pragma once

#include "backend/opencl/job.hpp"

#include <memory>

namespace syclcache::opencl::layer {

/// How an object or a library was made, for a link that takes it.
struct LinkInput {
  BuildRequest request;
  /// Whether the request says all that decided the result, so that it can go into a key.
  bool is_complete = true;
  /// ProgramState::constants_set at the time of the compile.
  unsigned constants_set = 0;
};

/// What one build, compile or link has left for the devices that it named.
struct CallResult {
  Devices devices;
  /// The driver's program that has the code or the failure: the stand-in, or the host's own.
  cl_program code = nullptr;
  Program stand_in;
  /// What the layer says in the driver's place. Empty if the driver's own answers are right.
  std::vector<DevicePart> parts;
  /// It is CL_PROGRAM_BINARY_TYPE_NONE after a failure.
  cl_program_binary_type type = CL_PROGRAM_BINARY_TYPE_NONE;
  /// Set for an object or a library.
  std::optional<LinkInput> link_input;
  /// Whether it is a compile of SPIR-V that was a hit, and that the driver has not done yet.
  bool is_deferred = false;

  bool is_executable() const { return type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE; }
  const DevicePart* part_for(cl_device_id device) const;
  /// See backend/opencl/answers.hpp. Kernels are declared alike for all devices, so any device's
  /// answers will do.
  std::string_view answers() const;
};

/// The result of the latest call for each of a program's devices. A call never touches the code of
/// a device that it does not name, so that device's variables keep their values. The object does
/// not change, so a thread can use it while another builds.
class Results {
public:
  using Calls = std::vector<std::shared_ptr<const CallResult>>;

  /// Adds a call to the earlier results, which may be null.
  Results(const Results* earlier, CallResult latest, cl_context context);

  /// The latest first. Each still counts for at least one device.
  const Calls& calls() const { return calls_; }

  /// Null for a device that no call has named.
  const CallResult* of(cl_device_id device) const;

  /// Empty for a device that has none. Throws DriverError. On PoCL it is costly for an executable.
  Buffer binary_for(cl_device_id device) const;

  /// The call that speaks for the whole program. It made an executable if any of them did.
  const CallResult& main() const { return *main_; }

private:
  Calls calls_;
  const CallResult* main_;
};

using ResultsPointer = std::shared_ptr<const Results>;

} // namespace syclcache::opencl::layer
