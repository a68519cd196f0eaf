#pragma once

#include "intel/code_settings.hpp"
#include "key/key.hpp"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// What syclcache knows about the ways in which drivers differ. Code elsewhere asks for a quirk by
// name, and never tests which driver it has. To add a quirk, add a member with its reason to
// DriverQuirks, and set it in the rows of the table in quirks.cpp.
//
// IGC is the Intel Graphics Compiler. PoCL is the Portable Computing Language. LEO is Intel's
// OpenCL on top of Level Zero; it shares the row of Intel's other GPU drivers.
namespace syclcache {

/// An environment variable that turns a driver's own cache off.
struct CacheSwitch {
  std::string_view variable;
  std::string_view off_value;
  /// The first build number of the driver that reads the variable.
  std::uint64_t first_build = 0;
};

/// The quirks of one driver. The defaults are what is assumed of an unknown driver.
struct DriverQuirks {
  /// Names this row of the table to another process.
  std::string_view name;
  /// Selects the variables and the files that go into the driver's keys.
  DriverFamily family = DriverFamily::Other;
  /// If not empty, says why nothing that the driver builds may be cached.
  std::string_view why_uncacheable;

  /// The compiler is IGC, which is packaged apart and is upgraded without any change to the
  /// driver's version.
  bool compiles_with_igc = false;
  /// The driver tells a GPU's IP version and PCI id, which name its `intel_gpu_*` target.
  bool reports_intel_gpu_ids = false;
  /// The driver loads the images that DPC++ compiles ahead of time for `spir64_x86_64`.
  bool loads_x86_64_images = false;

  /// The driver compiles all of an image's kernels at once, and is known to take a cut of it: see
  /// cache/parts.hpp.
  bool gains_from_parts = false;
  /// Loading any binary takes the driver milliseconds, so a run should not need many parts.
  bool loads_slowly = false;
  /// The compiler can abort if two threads of one process build at once.
  bool builds_on_one_thread = false;

  /// A process's context takes this many bytes of the GPU's memory, which limits the workers that
  /// may build ahead.
  std::uint64_t context_size = 0;

  /// The driver keeps what it builds in a cache of its own, so a hit in ours may save no time.
  bool has_cache = true;
  CacheSwitch cache_switch;
  /// The keys of that cache lack some of what decides the code: see cache/salt.hpp.
  bool needs_salt = false;

  /// The driver compiles a kernel at its first launch, but compiles all kernels when it is asked
  /// for a program's binary. Another process must therefore ask: see cache/write_back.hpp.
  bool compiles_kernels_for_binary = false;
  /// The driver has a program's binary at hand, so asking for its size costs nothing.
  bool has_binary_at_hand = false;
  /// A binary holds the answers to all queries about its kernels, so an entry need not record
  /// them: see backend/opencl/answers.hpp.
  bool keeps_kernel_info_in_binary = false;

  /// clCompileProgram does nothing to SPIR-V. All the work is done by the link.
  bool compiles_spirv_at_link = false;
  /// The driver reports a program's options with single spaces, and without `-create-library`.
  bool normalizes_options = false;
  /// The driver lists the kernels of the context's first device, whichever device it built for.
  bool lists_kernels_of_first_device = false;
  /// A program that is made from a binary loses the permission to launch non-uniform work-groups.
  bool forgets_non_uniform_groups = false;
  /// LEO puts all of the context's devices into a program, and crashes when it is asked for the
  /// binary of a device that was given none.
  bool needs_binary_for_every_device = false;
  /// LEO never regards a program that was made from binaries as built, and so refuses to tell the
  /// size of its variables.
  bool withholds_size_of_variables = false;
  /// The driver accepts clBuildProgram on a linked program as having nothing to do, but aborts in
  /// it once the program has been asked for its binary.
  bool aborts_in_build_after_link = false;
  /// The driver refuses to build or compile a linked program, but can crash in that call if the
  /// program was made from the link's binary.
  bool refuses_build_after_link = false;

  /// The bytes that an OpenCL driver holds for a program beside its code, when it has compiled the
  /// program and when it has loaded a binary. They are the growth of a process for each program of
  /// one line, rounded up. A driver for CPUs keeps a part of its compiler with each program.
  std::uint64_t compiled_program_overhead = 640 << 10;
  std::uint64_t loaded_program_overhead = 640 << 10;
};

/// The quirks of Intel's GPU driver, on either API.
extern const DriverQuirks intel_gpu_quirks;
extern const DriverQuirks unknown_driver_quirks;

/// Returns the quirks of an OpenCL driver, given its platform's name and the device's vendor.
const DriverQuirks& opencl_quirks(const std::string& platform, const std::string& vendor,
                                  bool is_gpu);

/// Returns the quirks that have this name, or those of an unknown driver.
const DriverQuirks& quirks_named(std::string_view name);

/// Returns whether a link of this many modules reaches the driver as a plain build, and so has the
/// key of one. Level Zero has one call for both, and a link of one module is a build to it.
constexpr bool link_is_a_build(Api api, std::size_t module_count) {
  return api == Api::LevelZero && module_count == 1;
}

/// Returns the tokens of a build's options, without the one that would hide the warning that
/// was_recompiled() looks for.
std::vector<std::string> tokens_for_loading(std::string_view options);

/// Returns whether the driver compiled again when it was told to load a binary, given the log of
/// that load. Given a binary that it dislikes, Intel's GPU driver compiles the SPIR-V inside it and
/// reports success. That is no hit, and a warning in the log is the one sign of it.
bool was_recompiled(std::string_view build_log);

/// Returns whether the OpenCL driver in this library compiles a foreign binary when the program is
/// created, and never builds it again. LEO does, and only its library tells it from the GPU driver.
bool compiles_binary_at_creation(std::string_view library);

} // namespace syclcache
