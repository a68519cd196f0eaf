#pragma once

#include "library/program_cache.hpp"
#include "library/work.hpp"
#include "os/fork.hpp"

namespace syclcache {

/// A driver's context with what has been made for it: the top of the one path, where memory is
/// asked before the stores. Devices go by their index. Any thread may call at any time.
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

  /// Null stands for the first.
  std::size_t index_of(const void* device) const;

  KernelPointer kernel(std::string_view name, std::size_t device);

  /// The one choice of an image, for single kernels and for bundles.
  ImagePointer choose(const Images& images, std::string_view what, std::size_t device,
                      bool native_allowed);
  ImagePointer choose_for_kernel(std::string_view name, std::size_t device, bool native_allowed);

  ProgramPointer build(const Unit& unit, std::size_t device);
  ProgramPointer realize(const Work& work, std::size_t device);
  ProgramPointer adopt(void* handle, std::size_t device);

private:
  /// It does not keep the program from being evicted.
  struct Shortcut {
    std::weak_ptr<LoadedProgram> program;
    LoadedKernel* kernel;
  };

  KernelPointer follow_shortcut(std::string_view name, std::size_t device);
  void add_shortcut(std::string_view name, std::size_t device, Shortcut shortcut,
                    std::uint64_t generation);

  std::shared_ptr<const ImageRegistry> registry_;
  std::shared_ptr<Backend> backend_;
  std::shared_ptr<ProgramCache> programs_;

  os::SharedMutex shortcut_mutex_;
  /// For each device. They hold for one generation of the registry.
  std::vector<NameMap<Shortcut>> shortcuts_;
  std::uint64_t shortcut_generation_ = 0;
};

} // namespace syclcache
