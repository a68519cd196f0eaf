#include "library/images.hpp"

#include "os/log.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace syclcache {
namespace {

void erase_from(NameMap<Images>& index, const std::vector<std::string>& names,
                const ImagePointer& image) {
  for (const std::string& name : names) {
    if (const auto found = index.find(name); found != index.end()) {
      std::erase(found->second, image);
      if (found->second.empty()) {
        index.erase(found);
      }
    }
  }
}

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

void ImageRegistry::add(const ImagePointer& image) {
  const std::lock_guard lock(mutex_);
  const os::DeferredFork deferred;
  images_.insert(image);
  for (const std::string& name : image->kernels) {
    by_kernel_[name].push_back(image);
  }
  for (const std::string& symbol : image->exports) {
    by_export_[symbol].push_back(image);
  }
  ++generation_;
}

bool ImageRegistry::remove(const ImagePointer& image) {
  const std::lock_guard lock(mutex_);
  const os::DeferredFork deferred;
  if (images_.erase(image) == 0) {
    return false;
  }
  erase_from(by_kernel_, image->kernels, image);
  erase_from(by_export_, image->exports, image);
  ++generation_;
  return true;
}

Images ImageRegistry::find(const NameMap<Images>& index, std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = index.find(name);
  return found != index.end() ? found->second : Images();
}

Images ImageRegistry::with_kernel(std::string_view name) const {
  return find(by_kernel_, name);
}

Images ImageRegistry::exporting(std::string_view symbol) const {
  return find(by_export_, symbol);
}

std::vector<std::string> ImageRegistry::kernel_names() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> names;
  names.reserve(by_kernel_.size());
  for (const auto& [name, images] : by_kernel_) {
    names.push_back(name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

ImageRanking rank_images(const Images& images, const DeviceCapabilities& device,
                         NativeImages native) {
  ImageRanking ranking;
  std::map<int, Images> by_rank;
  std::set<Digest> seen;
  for (const ImagePointer& image : images) {
    if (!seen.insert(image->identity).second) {
      continue;
    }
    Suitability verdict = suitability_of(*image, device);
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

ImagePointer ImageChoice::value() const {
  if (!image) {
    throw error(errc::no_suitable_image, why_none);
  }
  return image;
}

ImageChoice choose_image(const Images& images, std::string_view what,
                         const DeviceCapabilities& device,
                         const std::function<bool(const ImagePointer&)>& load) {
  ImageRanking ranking =
      rank_images(images, device, load ? NativeImages::Allowed : NativeImages::Excluded);
  for (const Images& group : ranking.groups) {
    ImagePointer chosen;
    for (const ImagePointer& image : group) {
      if (chosen && !have_same_target(*chosen, *image)) {
        continue;
      }
      if (is_native(*image) && !load(image)) {
        ranking.objections += line_for(*image, refused_binary_reason);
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
      if (const std::string caveat = suitability_of(*chosen, device).caveat; !caveat.empty()) {
        log::warning("image ", chosen->label, " is the last resort for ", what, ": ", caveat);
      }
      return {chosen};
    }
  }
  return {.why_none = concat("no image for ", printable(what), " suits ", device.name, ':',
                             ranking.objections)};
}

} // namespace syclcache
