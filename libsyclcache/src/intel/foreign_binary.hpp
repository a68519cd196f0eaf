#pragma once

#include "key/key.hpp"
#include "key/request.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// A foreign binary is one whose machine code Intel's GPU driver will not take, usually because it
// is for another GPU. The driver then compiles the SPIR-V inside it, with the options and constants
// that the binary records. This file predicts that compile, and describes it as an ordinary build
// of SPIR-V. At run time the driver has the last word. The backends offer it a copy of the
// binary without the SPIR-V, so code that it would load is never replaced.
namespace syclcache {

/// The facts about a GPU and its driver that decide what becomes of a binary.
struct GpuDriver {
  Api api = Api::OpenCl;
  /// The GPU's packed IP version, or 0 if the device is not a known Intel GPU.
  std::uint32_t ip_version = 0;
  /// The driver's build number: see driver_build_number(). By default it is a current driver.
  std::uint64_t build = UINT64_MAX;
};

GpuDriver gpu_driver_of(const DeviceIdentity& device);
GpuDriver gpu_driver_of(const TargetIdentity& target);

/// The compile that a driver makes of a foreign binary.
struct Recompilation {
  /// A Build of SPIR-V that gives the same code. It borrows its image from the binary.
  BuildRequest request;
  /// If not empty, says why no request is sure to give the same code. The driver must then get the
  /// binary itself.
  std::string why_unknown;
  /// The line with which the driver starts the build's log. It is empty if that is silenced.
  std::string_view warning;
};

/// Returns what the driver compiles when it is given a zebin, an older container or an archive of
/// ocloc's. Returns nothing if it loads the machine code, if the binary has no SPIR-V, and for
/// malformed or any other bytes. `options` are those of the program's own call, of which OpenCL
/// ignores all and Level Zero most. A binary that suits the GPU is neither hashed nor copied.
std::optional<Recompilation> recompilation_of(std::string_view binary, const GpuDriver& driver,
                                              std::string_view options);

/// Returns a build's log with a Recompilation's warning in front.
std::string log_after(std::string_view warning, std::string_view log);

/// Returns whether a binary or an archive has no machine code for the GPU. Throws FormatError.
bool lacks_code_for(std::string_view binary, const GpuDriver& driver);

/// Returns whether the bytes start as something that recompilation_of() looks into.
bool may_be_foreign(std::string_view binary);

} // namespace syclcache
