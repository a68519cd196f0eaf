#pragma once

#include "intel/selection.hpp"
#include "library/image_registry.hpp"

// From registered images to the requests that build them. Fetching a kernel and building a bundle
// both come through here, which is why they share programs and entries.
namespace syclcache {

/// An image, and how a caller wants it built.
struct Unit {
  ImagePointer image;
  /// Added to the image's own.
  std::string options;
  Constants constants;
};

struct Work {
  BuildRequest request;
  /// If not empty, why the request does not say all that decides the result.
  std::string why_uncacheable;
};

Work work_for_source(std::string_view source, std::string_view options);

/// An object of the unit.
Work work_to_compile(const Unit& unit);

/// A plain build or, if the image has imports, a link with the images that export them.
Work work_to_build(const Unit& unit, const ImageRegistry& registry,
                   const DeviceCapabilities& device);

/// One program of all the units, and of registered images for what they import.
Work work_to_link(std::vector<Unit> units, std::string_view options, const ImageRegistry& registry,
                  const DeviceCapabilities& device);

/// Whether the headers that it reads are still what they were.
bool is_current(const BuildRequest& request);

/// Whether the image is SPIR-V and has a constant of that id. Throws if its size is another.
bool takes_constant(const DeviceImage& image, std::uint32_t id, std::size_t size);

} // namespace syclcache
