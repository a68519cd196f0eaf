#include "backend/backend.hpp"
#include "backend/driver_profile.hpp"
#include "cache/cache.hpp"
#include "library/bundle.hpp"
#include "library/device_context.hpp"
#include "library/images.hpp"
#include "library/program_cache.hpp"
#include "os/bytes.hpp"
#include "os/system_calls.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <syclcache/bundle.hpp>
#include <syclcache/cache.hpp>
#include <syclcache/context.hpp>
#include <syclcache/error.hpp>
#include <syclcache/image.hpp>
#include <syclcache/program.hpp>

// The public C++ interface, which is a thin layer over the classes in library/.

namespace syclcache {

/// Gives the implementation access to the private state of the public classes.
class Access {
public:
  template <class Handle>
  static const auto& state(const Handle& handle) {
    return handle.state_;
  }

  template <class Handle, class State>
  static Handle wrap(State state) {
    return Handle(std::move(state));
  }
};

/// Calls the function, and turns a complaint about malformed bytes into a public error.
template <class Function>
auto reporting_as(errc code, const Function& function) {
  try {
    return function();
  } catch (const FormatError& failure) {
    throw error(code, failure.what());
  }
}

namespace {

class CallbackBuilder final : public Builder {
public:
  explicit CallbackBuilder(const std::function<std::string()>& callback) : callback_(callback) {}

  bool load(Entry entry) override {
    bytes = entry.binary;
    return true;
  }

  bool build(std::string_view /*salt*/) override {
    bytes = callback_();
    return true;
  }

  BuildProduct read_back() override { return {Buffer(bytes)}; }

  std::string bytes;

private:
  const std::function<std::string()>& callback_;
};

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

template <class Handle>
Handle* if_of_api(Api wanted, Api actual, void* handle) {
  return wanted == actual ? static_cast<Handle*>(handle) : nullptr;
}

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

std::string_view version() noexcept {
  return SYCLCACHE_VERSION;
}

std::string get_or_build(std::span<const key_part> fields,
                         const std::function<std::string()>& build) {
  if (fields.empty() || !build) {
    throw error(errc::invalid_argument, "get_or_build() needs at least one field and a callback");
  }
  std::vector<std::pair<std::string_view, std::string_view>> parts;
  for (const key_part& field : fields) {
    parts.emplace_back(field.name, field.value);
  }
  CallbackBuilder builder(build);
  const BuildResult result = process_cache().get_or_build(make_custom_key(parts), builder);
  if (result.outcome == Outcome::Denied) {
    throw error(errc::not_cached, result.reason);
  }
  return std::move(builder.bytes);
}

std::vector<property_set> parse_properties(std::string_view text) {
  return reporting_as(errc::invalid_image, [&] { return read_property_text(text); });
}

std::string format_properties(const std::vector<property_set>& sets) {
  return reporting_as(errc::invalid_argument, [&] { return write_property_text(sets); });
}

std::string image::id() const {
  return state_->identity.hex();
}

const std::vector<std::string>& image::kernels() const noexcept {
  return state_->kernels;
}

registry::registry() : state_(std::make_shared<ImageRegistry>()) {}

image registry::register_image(const image_description& description) {
  ImagePointer made =
      reporting_as(errc::invalid_image, [&] { return make_device_image(description); });
  state_->add(made);
  return Access::wrap<image>(std::move(made));
}

void registry::unregister_image(const image& registered) {
  if (!state_->remove(Access::state(registered))) {
    throw error(errc::invalid_argument, "the image is not registered in this registry");
  }
}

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

image context::image_for(std::string_view kernel_name, device target) const {
  const std::size_t index = state_->index_of(target.handle());
  return Access::wrap<image>(state_->choose_for_kernel(kernel_name, index, true).value());
}

program context::get_program(const image& source, device target, std::string_view options,
                             const constant_values& constants) const {
  const std::size_t index = state_->index_of(target.handle());
  const bool native_allowed = trim(options).empty() && constants.empty();
  const BuildUnit unit{
      state_->choose({Access::state(source)}, "the program", index, native_allowed).value(),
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
  return Access::wrap<program>(state_->get_or_build(request_for_source(source, options), index));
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

kernel::kernel(const kernel& other) noexcept = default;
kernel& kernel::operator=(const kernel& other) noexcept = default;
kernel::~kernel() = default;

const std::string& kernel::name() const noexcept {
  return state_->name;
}

code_origin kernel::origin() const noexcept {
  return origin_of(state_);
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
  return Access::wrap<kernel>(kernel_in(state_, name));
}

std::vector<std::string> program::kernel_names() const {
  return state_->driver().kernel_names();
}

const std::string& program::build_log() const noexcept {
  return state_->driver().log();
}

code_origin program::origin() const noexcept {
  return origin_of(state_);
}

_cl_program* program::opencl() const noexcept {
  return if_of_api<_cl_program>(Api::OpenCl, state_->api(), state_->driver().handle());
}

_ze_module_handle_t* program::level_zero() const noexcept {
  return if_of_api<_ze_module_handle_t>(Api::LevelZero, state_->api(), state_->driver().handle());
}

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

image kernel_bundle::image_for(std::string_view kernel_name, device target) const {
  return Access::wrap<image>(member_with(*state_, kernel_name, target.handle()).unit.image);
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
