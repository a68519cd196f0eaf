#pragma once

#include "os/environment.hpp"
#include "precompile/files/found_image.hpp"
#include "precompile/prediction.hpp"

#include <string>

// Predicts the options and requests that DPC++'s runtime hands to a driver for an image.
namespace syclcache {

/// The most images, beside the main one, whose link is built in every order. DPC++ passes the main
/// image first, and the others in the order of its records' addresses on the heap. The order is
/// part of the key, and three images have six orders.
inline constexpr std::size_t max_permuted_images = 3;

/// The options that DPC++'s runtime makes of an image's, stray spaces included.
struct DpcppOptions {
  std::string compile;
  std::string link;
};

/// Returns the options for an image on a destination, without reading the image's code. Throws
/// FormatError for a malformed property.
DpcppOptions dpcpp_options(const FoundImage& image, const Destination& destination,
                           const os::Environment& environment);

/// Returns the request that our hooks would see when DPC++ builds one image with its default
/// constants.
BuildRequest dpcpp_build_request(const Image& code, const DpcppOptions& options, Api api,
                                 const os::Environment& environment);

/// One input of a link, with the options that the runtime compiles it with.
struct DpcppModule {
  Image code;
  std::string options;
};

/// Returns the request that our hooks would see when DPC++ compiles one input of a link.
BuildRequest dpcpp_compile_request(const DpcppModule& module, Api api,
                                   const os::Environment& environment);

/// Returns the request that our hooks would see when DPC++ compiles several images and links them.
BuildRequest dpcpp_link_request(std::span<const DpcppModule> modules, const std::string& options,
                                Api api, const os::Environment& environment);

} // namespace syclcache
