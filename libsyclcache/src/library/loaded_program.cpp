#include "library/loaded_program.hpp"

#include "library/program_cache.hpp"
#include "os/cancellation.hpp"

namespace syclcache {

LoadedProgram::~LoadedProgram() {
  const os::DeferredCancellation deferred;
  // Each needs those that follow.
  kernels_.clear();
  driver_.reset();
  backend_.reset();
}

KernelPointer LoadedProgram::kernel(std::string_view name) {
  const std::lock_guard lock(mutex_);
  auto found = kernels_.find(name);
  if (found == kernels_.end()) {
    const os::DeferredCancellation deferred;
    std::string own_name(name);
    std::unique_ptr<DriverKernel> created;
    const auto create = [&] { created = driver_->create_kernel(own_name); };
    if (const auto cache = cache_.lock()) {
      cache->retry_if_out_of_memory(create);
    } else {
      create();
    }
    auto loaded = std::make_unique<LoadedKernel>(api(), own_name, std::move(created));
    const os::DeferredFork whole;
    found = kernels_.emplace(own_name, std::move(loaded)).first;
  }
  return {shared_from_this(), found->second.get()};
}

} // namespace syclcache
