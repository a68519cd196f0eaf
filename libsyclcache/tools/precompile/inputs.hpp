#pragma once

#include "image/spirv.hpp"
#include "os/environment.hpp"
#include "precompile/prediction.hpp"

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// These functions predict builds from the files and the specialization constants that the user
// names on the command line.
namespace syclcache {

/// ConstantTexts maps the ids of specialization constants to their values as the user wrote them.
/// What a value means depends on each module's declaration.
using ConstantTexts = std::map<std::uint32_t, std::string>;

/// Parses words of the form ID=VALUE. Throws InvalidValue.
ConstantTexts parse_constant_assignments(std::span<const std::string> assignments);

/// Returns the bytes that a program would pass for the value. A bool is true, false, 1 or 0. A
/// number is decimal, or gives its bits in hexadecimal after "0x". Throws InvalidValue.
std::string encode_constant(std::string_view text, const ConstantDeclaration& declaration);

/// InputOptions tells how the program builds the input files.
struct InputOptions {
  /// For SPIR-V, GPU binaries and OpenCL C, these are the options that reach the driver. For
  /// DPC++'s `.table` and
  /// `.prop` files, they are those that the compiler would put into the images, if they differ from
  /// its default.
  std::string options;
  /// Each constant applies to the modules that declare it, and at least one module must.
  ConstantTexts constants;
};

/// Predicts the builds that programs will ask of the destinations for these paths. A path may name
/// a DPC++ program or library, a folder, SYCLBIN, a `.table` or `.prop` file, SPIR-V, a GPU binary
/// or an archive of them with SPIR-V inside, or OpenCL C with the extension ".cl". Throws
/// InvalidValue, with the name, the cause and the remedy, for the first path that is unusable.
Prediction predict_inputs(std::span<const std::string> paths, const InputOptions& options,
                          std::span<const Destination> destinations,
                          const os::Environment& environment);

} // namespace syclcache
