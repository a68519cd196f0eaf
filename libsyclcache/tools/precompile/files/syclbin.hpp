#pragma once

#include "precompile/files/found_image.hpp"

#include <optional>
#include <string_view>
#include <vector>

// A SYCLBIN file holds device images and no host code. `icpx -fsyclbin` makes one, and a program
// loads it as a kernel bundle.
namespace syclcache {

/// The state of the bundle that a SYCLBIN file is loaded as. The numbers are the file's own.
enum class BundleState : std::uint32_t { Input = 0, Object = 1, Executable = 2 };

std::string_view name_of(BundleState state);

/// Returns whether a file starts as LLVM's container for device code, in which SYCLBIN is wrapped.
bool starts_as_syclbin(std::string_view start);

/// Returns the file's images. Each has the file's state among its properties. Throws FormatError
/// for damage, and InvalidValue for an unknown version or a limit that is passed.
std::vector<FoundImage> read_syclbin(PagedFile& file);

/// Returns the state of an image that comes from a SYCLBIN file, or nothing for any other. Throws
/// FormatError.
std::optional<BundleState> bundle_state_of(const PropertySets& properties);

} // namespace syclcache
