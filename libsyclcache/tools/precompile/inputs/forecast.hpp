#pragma once

#include "os/environment.hpp"
#include "precompile/demand.hpp"
#include "precompile/inputs/constants.hpp"

#include <span>
#include <string>
#include <vector>

namespace syclcache {

/// How the program builds the files.
struct InputOptions {
  /// For SPIR-V and OpenCL C, the options that reach the driver. For DPC++'s `.table` and `.prop`
  /// files, those that the compiler would put into the images, if they are not its default.
  std::string options;
  /// Each applies to the modules that declare it, and at least one must.
  ConstantTexts constants;
};

/// What programs will ask of the destinations for these files and folders: DPC++ programs and
/// libraries, `.table` and `.prop` files, SPIR-V, and OpenCL C, which is known by the extension
/// ".cl". Throws InvalidValue, with the name, the cause and the remedy, for the first that is
/// unusable.
Forecast forecast_inputs(std::span<const std::string> paths, const InputOptions& options,
                         std::span<const Destination> destinations,
                         const os::Environment& environment);

} // namespace syclcache
