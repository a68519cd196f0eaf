#include <syclcache/context.hpp>

#include "backend/backends.hpp"
#include "backend/driver_profile.hpp"
#include "cache/process_cache.hpp"
#include "library/api/access.hpp"
#include "library/device_context.hpp"
#include "os/system_calls.hpp"
#include "os/text.hpp"

#include <algorithm>

namespace syclcache {
namespace {

/// The host starts its driver without telling us, so the nearest we can get is our own start.
[[gnu::constructor]] void note_settings() noexcept {
  const os::PreservedErrno preserved;
  note_driver_start();
}

std::vector<void*> handles_of(std::span<const device> devices) {
  std::vector<void*> handles;
  for (const device& one : devices) {
    if (std::count(handles.begin(), handles.end(), one.handle()) == 0) {
      handles.push_back(one.handle());
    }
  }
  return handles;
}

std::shared_ptr<DeviceContext> make_state(const registry& images,
                                          std::shared_ptr<Backend> backend) {
  notice_undone_settings();
  return std::make_shared<DeviceContext>(Access::state(images), std::move(backend),
                                         process_cache().settings().memory_limit);
}

program adopt_on(DeviceContext& state, Api api, void* handle, device target) {
  if (state.backend().api() != api) {
    throw error(errc::wrong_device, "the program and the context belong to different APIs");
  }
  return Access::wrap<program>(state.adopt(handle, state.index_of(target.handle())));
}

} // namespace

context::context(const registry& images, _cl_context* handle, std::span<const device> devices)
    : state_(make_state(images, make_opencl_backend(handle, handles_of(devices)))) {}

context::context(const registry& images, _ze_context_handle_t* handle,
                 std::span<const device> devices)
    : state_(make_state(images, make_level_zero_backend(handle, handles_of(devices)))) {}

std::vector<device> context::devices() const {
  std::vector<device> all;
  for (void* handle : state_->backend().devices()) {
    all.emplace_back(static_cast<_cl_device_id*>(handle));
  }
  return all;
}

kernel context::get_kernel(std::string_view name, device target) const {
  return Access::wrap<kernel>(state_->kernel(name, state_->index_of(target.handle())));
}

program context::get_program(const image& source, device target, std::string_view options,
                             const constant_values& constants) const {
  const std::size_t index = state_->index_of(target.handle());
  const bool native_allowed = trim(options).empty() && constants.empty();
  const Unit unit{state_->choose({Access::state(source)}, "the program", index, native_allowed),
                  std::string(options), constants};
  for (const auto& [id, value] : constants) {
    if (!takes_constant(*unit.image, id, value.size())) {
      throw error(errc::invalid_argument,
                  concat("image ", unit.image->label, " has no specialization constant ", id));
    }
  }
  return Access::wrap<program>(state_->build(unit, index));
}

program context::build_source(std::string_view source, device target,
                              std::string_view options) const {
  if (source.empty()) {
    throw error(errc::invalid_argument, "the source is empty");
  }
  const std::size_t index = state_->index_of(target.handle());
  return Access::wrap<program>(state_->realize(work_for_source(source, options), index));
}

program context::adopt(_cl_program* built, device target) const {
  return adopt_on(*state_, Api::OpenCl, built, target);
}

program context::adopt(_ze_module_handle_t* built, device target) const {
  return adopt_on(*state_, Api::LevelZero, built, target);
}

void context::set_memory_limit(std::uint64_t bytes) const {
  state_->programs().set_limit(bytes);
}

memory_use context::memory() const {
  return state_->programs().use();
}

} // namespace syclcache
