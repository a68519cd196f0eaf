#include <syclcache/program.hpp>

#include "library/api/access.hpp"
#include "library/loaded_program.hpp"

namespace syclcache {
namespace {

template <class Handle>
Handle* if_of_api(Api wanted, Api actual, void* handle) {
  return wanted == actual ? static_cast<Handle*>(handle) : nullptr;
}

} // namespace

kernel::kernel(const kernel& other) noexcept = default;
kernel& kernel::operator=(const kernel& other) noexcept = default;
kernel::~kernel() = default;

const std::string& kernel::name() const noexcept {
  return state_->name;
}

_cl_kernel* kernel::opencl() const noexcept {
  return if_of_api<_cl_kernel>(Api::OpenCl, state_->api, state_->driver->handle());
}

_ze_kernel_handle_t* kernel::level_zero() const noexcept {
  return if_of_api<_ze_kernel_handle_t>(Api::LevelZero, state_->api, state_->driver->handle());
}

kernel_lock::kernel_lock(const kernel& locked) : kernel_(locked) {
  Access::state(kernel_)->argument_mutex.lock();
}

kernel_lock::~kernel_lock() {
  Access::state(kernel_)->argument_mutex.unlock();
}

void kernel_lock::set_argument(std::uint32_t index, std::size_t size, const void* value) {
  Access::state(kernel_)->driver->set_argument(index, size, value);
}

kernel program::get_kernel(std::string_view name) const {
  return Access::wrap<kernel>(state_->kernel(name));
}

std::vector<std::string> program::kernel_names() const {
  return state_->driver().kernel_names();
}

const std::string& program::build_log() const noexcept {
  return state_->driver().log();
}

_cl_program* program::opencl() const noexcept {
  return if_of_api<_cl_program>(Api::OpenCl, state_->api(), state_->driver().handle());
}

_ze_module_handle_t* program::level_zero() const noexcept {
  return if_of_api<_ze_module_handle_t>(Api::LevelZero, state_->api(), state_->driver().handle());
}

} // namespace syclcache
