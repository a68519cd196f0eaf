#include "library/image_choice.hpp"

#include "os/log.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace syclcache {
namespace {

bool is_native(const DeviceImage& image) {
  return image.code.format() == ImageFormat::Native;
}

std::string line_for(const DeviceImage& image, std::string_view objection) {
  return concat("\n  ", image.label, " (", name_of(image.code.format()),
                "): ", printable(objection));
}

/// Builds of one kernel for two architectures are alternatives, even where a device runs both.
bool have_same_target(const DeviceImage& a, const DeviceImage& b) {
  return a.requirements.compile_target == b.requirements.compile_target;
}

} // namespace

Ranking rank_images(const Images& images, const DeviceCapabilities& device, NativeImages native) {
  Ranking ranking;
  std::map<int, Images> by_rank;
  std::set<Digest> seen;
  for (const ImagePointer& image : images) {
    if (!seen.insert(image->identity).second) {
      continue;
    }
    Suitability verdict = judge(*image, device);
    if (verdict.objection.empty() && is_native(*image)) {
      if (native == NativeImages::Excluded) {
        verdict.objection = "a native image cannot be specialized, compiled or linked";
      } else if (!image->imports.empty()) {
        verdict.objection =
            concat("a native image cannot be linked, and it imports ", image->imports.front());
      }
    }
    if (verdict.objection.empty()) {
      by_rank[verdict.rank].push_back(image);
    } else {
      ranking.objections += line_for(*image, verdict.objection);
    }
  }
  for (auto& [rank, group] : by_rank) {
    ranking.groups.push_back(std::move(group));
  }
  return ranking;
}

ImagePointer choose_image(const Images& images, std::string_view what,
                          const DeviceCapabilities& device,
                          const std::function<void(const ImagePointer&)>& load) {
  Ranking ranking =
      rank_images(images, device, load ? NativeImages::Allowed : NativeImages::Excluded);
  for (const Images& group : ranking.groups) {
    ImagePointer chosen;
    for (const ImagePointer& image : group) {
      if (chosen && !have_same_target(*chosen, *image)) {
        continue;
      }
      try {
        if (is_native(*image)) {
          load(image);
        }
      } catch (const error& refusal) {
        if (refusal.code() != errc::no_suitable_image) {
          throw;
        }
        ranking.objections += line_for(*image, refusal.what());
        continue;
      }
      if (chosen) {
        throw error(
            errc::ambiguous_kernel,
            concat("the images ", chosen->label, " and ", image->label, " differ, and both have ",
                   printable(what), " for ", device.name,
                   ". Ask for the program of one image, or keep them in separate registries."));
      }
      chosen = image;
    }
    if (chosen) {
      if (const std::string caveat = judge(*chosen, device).caveat; !caveat.empty()) {
        log::warning("image ", chosen->label, " is the last resort for ", what, ": ", caveat);
      }
      return chosen;
    }
  }
  throw error(errc::no_suitable_image, concat("no image for ", printable(what), " suits ",
                                              device.name, ':', ranking.objections));
}

} // namespace syclcache
