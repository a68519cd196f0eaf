#pragma once

#include "backend/opencl/program.hpp"
#include "cache/cache.hpp"
#include "cache/parts.hpp"

#include <functional>
#include <string>
#include <vector>

// Takes an OpenCL build, compile or link through the cache, for the layer and for the linked
// library.

namespace syclcache::opencl {

/// What a real build would have reported for one device of a program that was made from binaries.
struct DeviceBuildInfo {
  cl_device_id device = nullptr;
  std::string options;
  std::string log;
  /// The recorded answers to queries: see answers.hpp.
  std::string answers;
  /// The binary. An executable's is dropped once the program is made, since the driver can give it
  /// back.
  Buffer binary;
};

/// The result of a build, a compile or a link, whether it came from the driver or from the cache.
struct ProgramResult {
  cl_int error = CL_SUCCESS;
  /// The program. A failed call may leave one, which has the log. There is none after a hit on a
  /// compile of SPIR-V, which only shows that the driver takes the module: an object's binary need
  /// not hold the constants, so a link needs a real compile.
  Program program;
  /// One element for each device if the program was made from binaries. It is empty if the program
  /// is the one from BuildCall::run.
  std::vector<DeviceBuildInfo> infos;
  /// The cache's report. After a denial, the caller chooses the error code.
  BuildResult report;
  /// If the call was deferred, this takes the place of the program.
  std::shared_ptr<PartedProgram> parted;

  bool is_denied() const { return report.outcome == Outcome::Denied; }
};

/// Describes one call of clBuildProgram, clCompileProgram or clLinkProgram.
struct BuildCall {
  cl_context context = nullptr;
  Devices devices;
  BuildRequest request;
  /// If not empty, says why the request does not hold all that decides the result.
  std::string why_uncacheable;

  /// Makes the real call to the driver, for all of the devices. A build must get the salt: see
  /// cache/salt.hpp.
  std::function<ProgramResult(std::string_view salt)> run;
  /// If set, it is called after `run`, and returns why the result must not be stored, or an empty
  /// string. The cache finds out by itself whether headers or settings have changed.
  std::function<std::string()> why_not_stored;
  /// A call for several kinds of device is never deferred.
  OnMiss on_miss;
};

inline constexpr std::string_view unlike_devices_reason = "it is for devices of several kinds";

bool is_spirv_compile(const BuildRequest& request);

/// Returns whether both the call and the way its drivers were started allow caching.
bool can_be_cached(const Dispatch& cl, const BuildCall& call);

/// Divides devices into groups, called kinds, that run the same code. Throws if a device cannot be
/// identified.
std::vector<Devices> kinds_of_devices(const Dispatch& cl, const Devices& devices);

/// Takes a call through the cache. Devices of one kind share an entry. If the call has several
/// kinds and one of them misses, the driver builds for all.
ProgramResult get_or_build_program(const Dispatch& cl, Cache& cache, const BuildCall& call);

} // namespace syclcache::opencl
