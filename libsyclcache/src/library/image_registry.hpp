#pragma once

#include "intel/device_image.hpp"
#include "library/name_map.hpp"
#include "os/fork.hpp"

#include <atomic>
#include <unordered_set>

namespace syclcache {

using Images = std::vector<ImagePointer>;

/// The registered images. Any thread may call at any time; lists are in order of registration.
class ImageRegistry {
public:
  void add(const ImagePointer& image);
  /// False if it is not registered here.
  bool remove(const ImagePointer& image);

  Images with_kernel(std::string_view name) const;
  Images exporting(std::string_view symbol) const;
  /// Sorted.
  std::vector<std::string> kernel_names() const;

  /// Changes with every registration and removal, which may change any choice made before.
  std::uint64_t generation() const { return generation_.load(std::memory_order_acquire); }

private:
  Images find(const NameMap<Images>& index, std::string_view name) const;

  mutable os::Mutex mutex_;
  std::unordered_set<ImagePointer> images_;
  NameMap<Images> by_kernel_;
  NameMap<Images> by_export_;
  std::atomic<std::uint64_t> generation_ = 0;
};

} // namespace syclcache
