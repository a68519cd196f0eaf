#pragma once

#include "intel/device_image.hpp"
#include "intel/selection.hpp"
#include "library/name_map.hpp"
#include "os/fork.hpp"

#include <atomic>
#include <functional>
#include <unordered_set>

// The linked library's registered images, and the choice among them for a device.

namespace syclcache {

using Images = std::vector<ImagePointer>;

/// Indexes the registered images by their kernels and exports. Any thread may call at any time.
/// Lists of images are in order of registration.
class ImageRegistry {
public:
  void add(const ImagePointer& image);
  /// Removes an image. Returns false if it is not registered here.
  bool remove(const ImagePointer& image);

  Images with_kernel(std::string_view name) const;
  Images exporting(std::string_view symbol) const;
  /// Returns the names of all kernels, sorted.
  std::vector<std::string> kernel_names() const;

  /// Returns a number that changes with every registration and removal, since those may change any
  /// choice made before.
  std::uint64_t generation() const { return generation_.load(std::memory_order_acquire); }

private:
  Images find(const NameMap<Images>& index, std::string_view name) const;

  mutable os::Mutex mutex_;
  std::unordered_set<ImagePointer> images_;
  NameMap<Images> by_kernel_;
  NameMap<Images> by_export_;
  std::atomic<std::uint64_t> generation_ = 0;
};

/// Whether native images may be chosen. They cannot be specialized, compiled or linked.
enum class NativeImages { Allowed, Excluded };

/// Images in the order in which they suit a device.
struct ImageRanking {
  /// Groups of images that suit equally well, the best first. Each content appears once.
  std::vector<Images> groups;
  /// A line with the reason for each image that does not suit. Each line starts with a line break.
  std::string objections;
};

ImageRanking rank_images(const Images& images, const DeviceCapabilities& device,
                         NativeImages native);

/// The image that suits a device best, or the reason why none does.
struct ImageChoice {
  ImagePointer image;
  std::string why_none;

  /// Returns the image. Throws errc::no_suitable_image if there is none.
  ImagePointer value() const;
};

/// Says why a native image was passed over when the driver would not load it.
inline constexpr char refused_binary_reason[] =
    "the driver refuses the binary, or would compile it again";

/// Chooses the best of the images, which are alternatives for `what`. A native image is first given
/// to `load`, which returns whether the driver takes it; without `load`, native images are
/// excluded. Throws errc::ambiguous_kernel if different images suit equally well.
ImageChoice choose_image(const Images& images, std::string_view what,
                         const DeviceCapabilities& device,
                         const std::function<bool(const ImagePointer&)>& load);

} // namespace syclcache
