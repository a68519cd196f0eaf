#pragma once

#include <syclcache/context.hpp>
#include <syclcache/listed_text.hpp>

// Kernel bundles, which compile, link and build groups of kernels in separate steps, as SYCL's do.

namespace syclcache {

struct Bundle;

enum class bundle_state { input, object, executable };

/// A set of kernels for some devices of one context, as images, objects or executable programs. It
/// is a value: changing a bundle leaves its copies alone.
class SYCLCACHE_API kernel_bundle {
public:
  /// Creates a bundle of the named kernels or, with no names, of every registered kernel that suits
  /// a device. Images are chosen as by context::get_kernel(), except that only an executable bundle
  /// can hold a native one. With no devices, the bundle is for all of the context's.
  kernel_bundle(const context& owner, bundle_state state, std::span<const std::string> kernels = {},
                std::span<const device> devices = {});

  /// Creates a bundle of exactly these images, which need not have kernels.
  static kernel_bundle from_images(const context& owner, bundle_state state,
                                   std::span<const image> images,
                                   std::span<const device> devices = {});

  /// These take either list, or both, in braces.
  kernel_bundle(const context& owner, bundle_state state,
                std::initializer_list<listed_text> kernels, std::span<const device> devices = {})
      : kernel_bundle(owner, state, copies_of(kernels), devices) {}
  kernel_bundle(const context& owner, bundle_state state, std::span<const std::string> kernels,
                std::initializer_list<device> devices)
      : kernel_bundle(owner, state, kernels, std::span(devices)) {}
  kernel_bundle(const context& owner, bundle_state state,
                std::initializer_list<listed_text> kernels, std::initializer_list<device> devices)
      : kernel_bundle(owner, state, kernels, std::span(devices)) {}
  static kernel_bundle from_images(const context& owner, bundle_state state,
                                   std::initializer_list<image> images,
                                   std::span<const device> devices = {}) {
    return from_images(owner, state, std::span(images), devices);
  }
  static kernel_bundle from_images(const context& owner, bundle_state state,
                                   std::span<const image> images,
                                   std::initializer_list<device> devices) {
    return from_images(owner, state, images, std::span(devices));
  }
  static kernel_bundle from_images(const context& owner, bundle_state state,
                                   std::initializer_list<image> images,
                                   std::initializer_list<device> devices) {
    return from_images(owner, state, images, std::span(devices));
  }

  bundle_state state() const noexcept;
  std::vector<device> devices() const;
  std::vector<std::string> kernel_names() const;
  bool has_kernel(std::string_view name, device target = {}) const;
  /// Returns the image that the bundle takes the kernel from. build() may choose a native image in
  /// place of an input bundle's SPIR-V.
  image image_for(std::string_view kernel_name, device target = {}) const;

  /// Sets a specialization constant of an input bundle, in each image that has the constant. A name
  /// is one from the property set "SYCL/specialization constants", and may stand for a structure.
  void set_constant(std::uint32_t id, std::size_t size, const void* value);
  void set_constant(std::string_view name, std::size_t size, const void* value);

  /// Returns a kernel of an executable bundle. The second form also checks that the bundle belongs
  /// to the context in which the kernel is going to run. Like program::get_kernel(), both may
  /// compile the kernel.
  kernel get_kernel(std::string_view name, device target = {}) const;
  kernel get_kernel(std::string_view name, const context& user, device target = {}) const;

private:
  friend Access;
  explicit kernel_bundle(std::shared_ptr<const Bundle> state) noexcept : state_(std::move(state)) {}

  static std::vector<std::string> copies_of(std::initializer_list<listed_text> texts) {
    std::vector<std::string> copies;
    for (const listed_text& text : texts) {
      copies.emplace_back(text.view);
    }
    return copies;
  }

  std::shared_ptr<const Bundle> state_;
};

// In the functions below, `options` are added to each image's own.

/// Compiles an input bundle to an object bundle. SPIR-V is compiled only when a link misses the
/// cache, so its errors come from link(), or from get_kernel() if the link is built in parts.
SYCLCACHE_API kernel_bundle compile(const kernel_bundle& input, std::string_view options = {});

/// Links object bundles into one program for each device that they all have. What they import and
/// do not export themselves comes from the registered images.
SYCLCACHE_API kernel_bundle link(std::span<const kernel_bundle> objects,
                                 std::string_view options = {});
inline kernel_bundle link(std::initializer_list<kernel_bundle> objects,
                          std::string_view options = {}) {
  return link(std::span(objects), options);
}

/// Builds an input bundle into an executable one, with a program for each image. With no options
/// and no constants set, these are the same programs that context::get_kernel() uses.
SYCLCACHE_API kernel_bundle build(const kernel_bundle& input, std::string_view options = {});

/// Returns a bundle with the kernels of all the bundles, which must have the same context, state
/// and devices.
SYCLCACHE_API kernel_bundle join(std::span<const kernel_bundle> bundles);
inline kernel_bundle join(std::initializer_list<kernel_bundle> bundles) {
  return join(std::span(bundles));
}

} // namespace syclcache
