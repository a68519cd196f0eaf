#pragma once

#include "library/device_context.hpp"

#include <syclcache/bundle.hpp>

// The implementation of kernel bundles. Each function returns a new bundle, and throws
// syclcache::error.

namespace syclcache {

/// One image of a bundle, for one device.
struct BundleMember {
  std::size_t device = 0;
  BuildUnit unit;
  /// The image's kernels that the bundle takes from it.
  std::vector<std::string> kernels;
  /// Whether the library chose the image for these kernels. If not, the caller named it.
  bool chosen = false;
  /// The image's program, which is set only in an executable bundle.
  ProgramPointer program;
};

/// The state behind a kernel_bundle.
struct Bundle {
  std::shared_ptr<DeviceContext> context;
  bundle_state state = bundle_state::input;
  /// The devices, by their index in the context. The first is the default.
  std::vector<std::size_t> devices;
  std::vector<BundleMember> members;
  /// For each device of the context, the member that has each kernel.
  std::vector<NameMap<std::size_t>> index;
};

/// Fills a bundle with the named kernels or, with no names, with every kernel that suits a device.
/// `empty` gives the context, the state and the devices.
Bundle bundle_of_kernels(Bundle empty, std::span<const std::string> names);
Bundle bundle_of_images(Bundle empty, const Images& images);

Bundle with_constant(Bundle input, std::uint32_t id, std::string_view value);
Bundle with_constant(Bundle input, std::string_view name, std::string_view value);

Bundle compile_bundle(Bundle input, std::string_view options);
Bundle link_bundles(std::span<const Bundle* const> objects, std::string_view options);
Bundle build_bundle(Bundle input, std::string_view options);
Bundle join_bundles(std::span<const Bundle* const> bundles);

/// Returns the member that has a kernel. A null `device` stands for the bundle's first.
const BundleMember& member_with(const Bundle& bundle, std::string_view kernel, const void* device);

/// Returns a kernel of an executable bundle.
KernelPointer kernel_of(const Bundle& executable, std::string_view name, const void* device);

} // namespace syclcache
