#pragma once

#include "library/device_context.hpp"

#include <syclcache/bundle.hpp>

namespace syclcache {

/// An image's part in a bundle, for one device.
struct BundleMember {
  std::size_t device = 0;
  Unit unit;
  /// Those of the image's kernels that the bundle has from it.
  std::vector<std::string> kernels;
  /// Whether we chose the image for these kernels, or else the caller named it.
  bool chosen = false;
  /// In an executable bundle.
  ProgramPointer program;
};

/// What a kernel_bundle is. Each function makes a new one, and throws syclcache::error.
struct Bundle {
  std::shared_ptr<DeviceContext> context;
  bundle_state state = bundle_state::input;
  /// Indexes in the context. The first is the default.
  std::vector<std::size_t> devices;
  std::vector<BundleMember> members;
  /// For each device of the context, the member that has each kernel.
  std::vector<NameMap<std::size_t>> index;
};

/// `empty` gives the context, the state and the devices. No names means every kernel that suits.
Bundle bundle_of_kernels(Bundle empty, std::span<const std::string> names);
Bundle bundle_of_images(Bundle empty, const Images& images);

Bundle with_constant(Bundle input, std::uint32_t id, std::string_view value);
Bundle with_constant(Bundle input, std::string_view name, std::string_view value);

Bundle compile_bundle(Bundle input, std::string_view options);
Bundle link_bundles(std::span<const Bundle* const> objects, std::string_view options);
Bundle build_bundle(Bundle input, std::string_view options);
Bundle join_bundles(std::span<const Bundle* const> bundles);

/// Null stands for the bundle's first device.
KernelPointer kernel_of(const Bundle& executable, std::string_view name, const void* device);

} // namespace syclcache
