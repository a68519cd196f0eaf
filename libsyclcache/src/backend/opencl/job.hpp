#pragma once

#include "backend/opencl/program.hpp"
#include "runtime/cache.hpp"

#include <functional>
#include <string>
#include <vector>

namespace syclcache::opencl {

/// A real call to the driver. A failed one may leave a program, which has the log.
struct Attempt {
  cl_int error = CL_SUCCESS;
  Program program;
};

/// A device's share of a program that was made from binaries.
struct DevicePart {
  cl_device_id device = nullptr;
  std::string options;
  std::string log;
  /// See answers.hpp.
  std::string answers;
  /// An executable's is dropped once the program is made, since the driver can give it back.
  Buffer binary;
};

/// One clBuildProgram, clCompileProgram or clLinkProgram.
struct Job {
  cl_context context = nullptr;
  Devices devices;
  BuildRequest request;
  /// If not empty, why the request does not say all that decides the result.
  std::string why_uncacheable;

  /// Does the real thing for all of the devices. A build must get the salt: see runtime/salt.hpp.
  std::function<Attempt(std::string_view salt)> run;
  /// Does it for some of them, on a program of its own. Without it, a miss for one kind of device
  /// means the real thing for all.
  std::function<Attempt(const Devices&, std::string_view salt)> run_apart;
  /// After either: why the result must not be stored, or nothing. Whether headers or settings have
  /// changed is for the cache to find out.
  std::function<std::string()> why_not_stored;

  /// Other devices that were built earlier, and that the resulting program must still serve.
  std::vector<DevicePart> kept;
};

struct JobResult {
  cl_int error = CL_SUCCESS;
  Program program;
  /// If the program was made from binaries, what the real thing would have said for each device.
  /// Empty if the program is the one from Job::run.
  std::vector<DevicePart> parts;
  /// If not empty, why nothing was done. The error is then left to the caller.
  std::string denial;
  /// See BuildResult.
  bool is_outdated = false;
};

/// Takes a job through the cache. Equal devices share one entry, and among unlike ones only those
/// without an entry are compiled for.
JobResult run_job(const Dispatch& cl, Cache& cache, Job job);

} // namespace syclcache::opencl
