#pragma once

#include "precompile/demand.hpp"
#include "precompile/dpcpp/catalogue.hpp"

namespace syclcache {

/// What DPC++'s runtime does with an image on one destination, before any link.
struct ImageUse {
  /// Whether it is SPIR-V that the device can take, so that it may be part of a link.
  bool is_linkable = false;
  /// Why the program will not ask for a build of it, or why that cannot be foreseen. Empty if it
  /// is SPIR-V that gets built.
  std::string reason;
  OmissionKind kind = OmissionKind::NotNeeded;
};

/// One for each image. No payload is read.
std::vector<ImageUse> choose_images(const Catalogue& catalogue, const Destination& destination);

} // namespace syclcache
