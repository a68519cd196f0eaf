#pragma once

#include "os/environment.hpp"
#include "precompile/files/runtime.hpp"
#include "precompile/prediction.hpp"

#include <map>
#include <span>

// DPC++'s device libraries are files of SPIR-V beside its runtime, with functions of the C and C++
// libraries and the conversions of bfloat16. If an image's property DeviceLibReqMask asks for some,
// the runtime links them in front of it, and compiles them without the image's options.
namespace syclcache {

/// A LibraryMask has a bit for each device library.
using LibraryMask = std::uint32_t;

/// The names of the functions in device libraries start with this.
inline constexpr std::string_view device_library_prefix = "__devicelib_";

/// Returns the mask that an image's properties give. Throws FormatError.
LibraryMask library_mask_of(const PropertySets& properties);

/// Returns whether the runtime links device libraries to an image that has these compile options.
bool takes_device_libraries(std::string_view options, const os::Environment& environment);

/// Returns whether the runtime takes the destination to convert bfloat16 natively. Before 2025.2 it
/// does not ask Level Zero, but knows the PCI ids of the first GPUs that could.
bool sees_native_bfloat16(const DpcppRuntime& runtime, const Destination& destination);

/// DeviceLibraries reads the device libraries of runtimes, each file at most once.
class DeviceLibraries {
public:
  /// Returns the libraries that the runtime links for the mask on this destination, in its order.
  /// Throws FormatError, with the remedy, if one cannot be read.
  std::vector<Image> linked_for(LibraryMask mask, const DpcppRuntime& runtime,
                                const Destination& destination, const os::Environment& environment);

  /// Returns the bit of one of the runtime's libraries, or 0 for any other image.
  LibraryMask bit_of(const Image& library, const DpcppRuntime& runtime);

  /// Returns the bits of the runtime's libraries that export any of the symbols.
  LibraryMask mask_for(std::vector<std::string> symbols, const DpcppRuntime& runtime);

  /// Returns the runtime's native or fallback library for bfloat16, if it can be read.
  std::optional<Image> bfloat16_library(Bfloat16Library kind, const DpcppRuntime& runtime);

private:
  const std::optional<Image>& read(const DpcppRuntime& runtime, std::string_view name);

  std::map<std::string, std::optional<Image>> by_path_;
};

} // namespace syclcache
