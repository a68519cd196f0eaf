#pragma once

#include "cache/cache.hpp"
#include "intel/selection.hpp"
#include "library/images.hpp"
#include "library/program_cache.hpp"
#include "os/fork.hpp"

// Turns registered images into build requests, and those into programs. Fetching a kernel and
// building a bundle both come through here, which is why they share programs and entries.

namespace syclcache {

/// An image, with the options and constants that a caller wants it built with.
struct BuildUnit {
  ImagePointer image;
  /// Options that are added to the image's own.
  std::string options;
  Constants constants;
};

CheckedRequest request_for_source(std::string_view source, std::string_view options);

/// Returns the request that compiles the unit to an object.
CheckedRequest request_to_compile(const BuildUnit& unit);

/// Returns the request for a plain build or, if the image has imports, for a link with the images
/// that export them.
CheckedRequest request_to_build(const BuildUnit& unit, const ImageRegistry& registry,
                                const DeviceCapabilities& device);

/// Returns the request for one program of all the units, and of registered images for what they
/// import.
CheckedRequest request_to_link(std::vector<BuildUnit> units, std::string_view options,
                               const ImageRegistry& registry, const DeviceCapabilities& device);

/// Returns whether the headers that the request reads are still what they were.
bool is_current(const BuildRequest& request);

/// Returns whether the image is SPIR-V and has a constant of that id. Throws if the constant has
/// another size.
bool takes_constant(const DeviceImage& image, std::uint32_t id, std::size_t size);

/// The state behind a syclcache::context: a driver's context, and the programs that have been made
/// for it. It looks in memory before it asks the cache on disk. Devices are named by their index.
/// Any thread may call at any time.
class DeviceContext {
public:
  DeviceContext(std::shared_ptr<const ImageRegistry> registry, std::shared_ptr<Backend> backend,
                std::uint64_t memory_limit);
  DeviceContext(const DeviceContext&) = delete;
  DeviceContext& operator=(const DeviceContext&) = delete;
  ~DeviceContext();

  const ImageRegistry& registry() const { return *registry_; }
  const Backend& backend() const { return *backend_; }
  ProgramCache& programs() { return *programs_; }

  /// Returns a device's index. Null stands for the first device.
  std::size_t index_of(const void* device) const;

  KernelPointer kernel(std::string_view name, std::size_t device);

  /// Chooses the image for a device. Single kernels and bundles both choose through this.
  ImageChoice choose(const Images& images, std::string_view what, std::size_t device,
                     bool native_allowed);
  ImageChoice choose_for_kernel(std::string_view name, std::size_t device, bool native_allowed);

  ProgramPointer build(const BuildUnit& unit, std::size_t device);
  /// Returns the request's program from memory, from the cache on disk or from the compiler.
  /// The pointer says which: see library/origin.hpp.
  ProgramPointer get_or_build(const CheckedRequest& checked, std::size_t device);
  ProgramPointer adopt(void* handle, std::size_t device);

private:
  /// A kernel that has been fetched before. It does not keep its program from being evicted.
  struct Shortcut {
    std::weak_ptr<LoadedProgram> program;
    LoadedKernel* kernel;
  };

  /// Does as get_or_build(), but returns null if the driver refuses a native image.
  ProgramPointer try_get_or_build(const CheckedRequest& checked, std::size_t device);
  /// Returns the build of the SPIR-V inside a native image, if the driver would compile that.
  std::optional<BuildRequest> request_inside(const BuildRequest& native, std::size_t device);
  /// Returns whether the image is a binary for another GPU, with SPIR-V that the device can run.
  bool suits_by_its_spirv(const ImagePointer& image, std::size_t device);
  KernelPointer follow_shortcut(std::string_view name, std::size_t device);
  void add_shortcut(std::string_view name, std::size_t device, Shortcut shortcut,
                    std::uint64_t generation);

  std::shared_ptr<const ImageRegistry> registry_;
  std::shared_ptr<Backend> backend_;
  std::shared_ptr<ProgramCache> programs_;

  os::SharedMutex shortcut_mutex_;
  /// The shortcuts of each device. They are valid for one generation of the registry.
  std::vector<NameMap<Shortcut>> shortcuts_;
  std::uint64_t shortcut_generation_ = 0;
};

} // namespace syclcache
