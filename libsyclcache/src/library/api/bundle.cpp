#include <syclcache/bundle.hpp>

#include "library/api/access.hpp"
#include "library/bundle.hpp"

#include <algorithm>
#include <set>

namespace syclcache {
namespace {

std::shared_ptr<const Bundle> shared(Bundle bundle) {
  return std::make_shared<const Bundle>(std::move(bundle));
}

kernel_bundle wrap(Bundle bundle) {
  return Access::wrap<kernel_bundle>(shared(std::move(bundle)));
}

Bundle empty_bundle(const context& owner, bundle_state state, std::span<const device> devices) {
  Bundle bundle{Access::state(owner), state};
  const std::vector<device> all = owner.devices();
  for (const device& one : devices.empty() ? all : devices) {
    const std::size_t index = bundle.context->index_of(one.handle());
    if (std::count(bundle.devices.begin(), bundle.devices.end(), index) == 0) {
      bundle.devices.push_back(index);
    }
  }
  return bundle;
}

std::vector<const Bundle*> states_of(std::span<const kernel_bundle> bundles) {
  std::vector<const Bundle*> states;
  for (const kernel_bundle& bundle : bundles) {
    states.push_back(Access::state(bundle).get());
  }
  return states;
}

std::string_view value_bytes(std::size_t size, const void* value) {
  if (value == nullptr) {
    throw error(errc::invalid_argument, "the specialization constant's value is null");
  }
  return {static_cast<const char*>(value), size};
}

} // namespace

kernel_bundle::kernel_bundle(const context& owner, bundle_state state,
                             std::span<const std::string> kernels, std::span<const device> devices)
    : state_(shared(bundle_of_kernels(empty_bundle(owner, state, devices), kernels))) {}

kernel_bundle kernel_bundle::from_images(const context& owner, bundle_state state,
                                         std::span<const image> images,
                                         std::span<const device> devices) {
  Images states;
  for (const image& one : images) {
    states.push_back(Access::state(one));
  }
  return wrap(bundle_of_images(empty_bundle(owner, state, devices), states));
}

bundle_state kernel_bundle::state() const noexcept {
  return state_->state;
}

std::vector<device> kernel_bundle::devices() const {
  std::vector<device> all;
  for (const std::size_t index : state_->devices) {
    all.emplace_back(static_cast<_cl_device_id*>(state_->context->backend().devices()[index]));
  }
  return all;
}

std::vector<std::string> kernel_bundle::kernel_names() const {
  std::set<std::string> names;
  for (const BundleMember& member : state_->members) {
    names.insert(member.kernels.begin(), member.kernels.end());
  }
  return {names.begin(), names.end()};
}

bool kernel_bundle::has_kernel(std::string_view name, device target) const {
  const std::size_t index =
      target == device() ? state_->devices.front() : state_->context->index_of(target.handle());
  return state_->index[index].contains(name);
}

void kernel_bundle::set_constant(std::uint32_t id, std::size_t size, const void* value) {
  state_ = shared(with_constant(*state_, id, value_bytes(size, value)));
}

void kernel_bundle::set_constant(std::string_view name, std::size_t size, const void* value) {
  state_ = shared(reporting_as(errc::invalid_argument, [&] {
    return with_constant(*state_, name, value_bytes(size, value));
  }));
}

kernel kernel_bundle::get_kernel(std::string_view name, device target) const {
  return Access::wrap<kernel>(kernel_of(*state_, name, target.handle()));
}

kernel kernel_bundle::get_kernel(std::string_view name, const context& user, device target) const {
  if (Access::state(user) != state_->context) {
    throw error(errc::wrong_device, "the bundle was made for another context");
  }
  return get_kernel(name, target);
}

kernel_bundle compile(const kernel_bundle& input, std::string_view options) {
  return wrap(compile_bundle(*Access::state(input), options));
}

kernel_bundle link(std::span<const kernel_bundle> objects, std::string_view options) {
  return wrap(link_bundles(states_of(objects), options));
}

kernel_bundle build(const kernel_bundle& input, std::string_view options) {
  return wrap(build_bundle(*Access::state(input), options));
}

kernel_bundle join(std::span<const kernel_bundle> bundles) {
  return wrap(join_bundles(states_of(bundles)));
}

} // namespace syclcache
