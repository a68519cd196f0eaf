#pragma once

#include "backend/backend.hpp"
#include "library/name_map.hpp"
#include "os/fork.hpp"

#include <atomic>

namespace syclcache {

class ProgramCache;

class LoadedKernel {
public:
  LoadedKernel(Api its_api, std::string its_name, std::unique_ptr<DriverKernel> its_driver)
      : api(its_api), name(std::move(its_name)), driver(std::move(its_driver)) {}

  const Api api;
  const std::string name;
  const std::unique_ptr<DriverKernel> driver;
  /// Held from setting the arguments until the launch is enqueued.
  os::Mutex argument_mutex;
};

/// A driver's program and the kernels that have been made from it.
class LoadedProgram : public std::enable_shared_from_this<LoadedProgram> {
public:
  /// `cache` is asked to make room if the driver runs out of memory for a kernel.
  LoadedProgram(std::shared_ptr<Backend> backend, std::unique_ptr<DriverProgram> driver,
                std::weak_ptr<ProgramCache> cache)
      : backend_(std::move(backend)), driver_(std::move(driver)), cache_(std::move(cache)) {}
  LoadedProgram(const LoadedProgram&) = delete;
  LoadedProgram& operator=(const LoadedProgram&) = delete;
  ~LoadedProgram();

  Api api() const { return backend_->api(); }
  const DriverProgram& driver() const { return *driver_; }

  /// The same one each time. The pointer shares the program's count, so a program is in use while
  /// any of its kernels is.
  std::shared_ptr<LoadedKernel> kernel(std::string_view name);

  /// On ProgramCache's clock.
  std::atomic<std::uint64_t> last_used = 0;

private:
  std::shared_ptr<Backend> backend_;
  std::unique_ptr<DriverProgram> driver_;
  std::weak_ptr<ProgramCache> cache_;
  os::Mutex mutex_;
  NameMap<std::unique_ptr<LoadedKernel>> kernels_;
};

using ProgramPointer = std::shared_ptr<LoadedProgram>;
using KernelPointer = std::shared_ptr<LoadedKernel>;

} // namespace syclcache
