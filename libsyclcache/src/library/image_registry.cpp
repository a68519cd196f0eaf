#include "library/image_registry.hpp"

#include <algorithm>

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

} // namespace syclcache
