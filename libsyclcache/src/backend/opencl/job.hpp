#pragma once

#include "backend/opencl/program.hpp"
#include "cache/cache.hpp"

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

  /// Does the real thing for all of the devices. A build must get the salt: see cache/salt.hpp.
  std::function<Attempt(std::string_view salt)> run;
  /// After it: why the result must not be stored, or nothing. Whether headers or settings have
  /// changed is for the cache to find out.
  std::function<std::string()> why_not_stored;
};

struct JobResult {
  cl_int error = CL_SUCCESS;
  /// None after a hit on a compile of SPIR-V, which only shows that the driver takes the module:
  /// an object's binary need not hold the constants, so a link needs the real thing.
  Program program;
  /// If the program was made from binaries, what the real thing would have said for each device.
  /// Empty if the program is the one from Job::run.
  std::vector<DevicePart> parts;
  /// If not empty, why nothing was done. The error is then left to the caller.
  std::string denial;
  /// See BuildResult.
  bool is_outdated = false;
};

bool is_spirv_compile(const BuildRequest& request);

/// Whether the driver does nothing when it is told to compile SPIR-V, as Intel's GPU drivers do.
/// Such a call needs no entry, is not counted, and is made in every mode.
bool leaves_il_to_the_link(const Dispatch& cl, cl_device_id device);

/// Whether neither the job nor the way its drivers were started keeps it from the cache.
bool can_be_cached(const Dispatch& cl, const Job& job);

/// Divides devices into those that run the same code. Throws if one cannot be identified.
std::vector<Devices> kinds_of_devices(const Dispatch& cl, const Devices& devices);

/// Takes a job through the cache. Equal devices share one entry. Among unlike ones, a miss for one
/// kind means the real thing for all.
JobResult run_job(const Dispatch& cl, Cache& cache, const Job& job);

} // namespace syclcache::opencl
