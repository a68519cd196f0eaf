#pragma once

#include "intel/selection.hpp"
#include "library/image_registry.hpp"

#include <functional>

namespace syclcache {

/// A native image cannot be specialized, compiled or linked.
enum class NativeImages { Allowed, Excluded };

struct Ranking {
  /// Images that suit equally well, the best first. Each content appears once.
  std::vector<Images> groups;
  /// A line for each of the others, with the reason, each after a line break.
  std::string objections;
};

Ranking rank_images(const Images& images, const DeviceCapabilities& device, NativeImages native);

/// The best of the images, which are alternatives for `what`. A native one is given to `load`
/// first, which throws errc::no_suitable_image if the driver will not have it; without `load`,
/// native images are excluded.
ImagePointer choose_image(const Images& images, std::string_view what,
                          const DeviceCapabilities& device,
                          const std::function<void(const ImagePointer&)>& load);

} // namespace syclcache
