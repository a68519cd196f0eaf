#pragma once

#include "os/environment.hpp"
#include "precompile/demand.hpp"
#include "precompile/files/found_image.hpp"

#include <string>

namespace syclcache {

/// DPC++ passes a link's main image first, and the others in the order of its records' addresses on
/// the heap. The order is part of the key, so each one is built as long as there are at most 3!
/// = 6.
inline constexpr std::size_t max_permuted_images = 3;

/// The options that DPC++'s runtime makes of an image's, stray spaces included.
struct DpcppOptions {
  std::string compile;
  std::string link;
};

/// The image's payload is not read. Throws FormatError for a malformed property.
DpcppOptions dpcpp_options(const FoundImage& image, const Destination& destination,
                           const os::Environment& environment);

/// The request that a hook makes of DPC++'s build of one image, with its default constants.
BuildRequest dpcpp_build_request(const Image& code, const DpcppOptions& options, Api api,
                                 const os::Environment& environment);

/// The same for the compiles and the link of several.
BuildRequest dpcpp_link_request(std::span<const Image> code, const DpcppOptions& options, Api api,
                                const os::Environment& environment);

} // namespace syclcache
