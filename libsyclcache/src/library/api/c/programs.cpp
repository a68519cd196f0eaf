// Contexts, and the programs, kernels and bundles that are made for them.
#include "library/api/c/bridge.hpp"

namespace syclcache::c {
namespace {

static_assert(int(bundle_state::input) == SYCLCACHE_STATE_INPUT &&
              int(bundle_state::object) == SYCLCACHE_STATE_OBJECT &&
              int(bundle_state::executable) == SYCLCACHE_STATE_EXECUTABLE);
static_assert(int(code_origin::memory) == SYCLCACHE_ORIGIN_MEMORY &&
              int(code_origin::disk) == SYCLCACHE_ORIGIN_DISK &&
              int(code_origin::build) == SYCLCACHE_ORIGIN_BUILD &&
              int(code_origin::native_image) == SYCLCACHE_ORIGIN_NATIVE_IMAGE &&
              int(code_origin::deferred) == SYCLCACHE_ORIGIN_DEFERRED &&
              int(code_origin::adopted) == SYCLCACHE_ORIGIN_ADOPTED);

/// A `device` keeps only the address, so either API's type will do.
device device_of(syclcache_device handle) {
  return static_cast<_cl_device_id*>(handle);
}

template <class Handle>
std::vector<device> devices_of(Handle* const* first, std::size_t count) {
  std::vector<device> devices;
  for (Handle* handle : array(first, count, "devices")) {
    devices.push_back(device_of(required(handle, "an element of devices")));
  }
  return devices;
}

template <class Handle>
auto values_of(Handle* const* first, std::size_t count, const char* name) {
  std::vector<decltype(Handle::value)> values;
  for (const Handle* handle : array(first, count, name)) {
    if (!handle) {
      refuse(name, "has an element that is NULL");
    }
    values.push_back(handle->value);
  }
  return values;
}

bundle_state state_of(int state) {
  if (state < SYCLCACHE_STATE_INPUT || state > SYCLCACHE_STATE_EXECUTABLE) {
    refuse("state", "is none of the SYCLCACHE_STATE_ constants");
  }
  return static_cast<bundle_state>(state);
}

constant_values constants_of(const syclcache_constant* first, std::size_t count) {
  constant_values values;
  for (const syclcache_constant& constant : array(first, count, "constants")) {
    if (!values.emplace(constant.id, bytes_of(constant.value, constant.size, "a constant's value"))
             .second) {
      refuse("constants", "has the id " + std::to_string(constant.id) + " twice");
    }
  }
  return values;
}

const context& value_of(const syclcache_context* handle) {
  return required(handle, "context")->value;
}

const program& value_of(const syclcache_program* handle) {
  return required(handle, "program")->value;
}

const kernel_bundle& value_of(const syclcache_bundle* handle) {
  return required(handle, "bundle")->value;
}

template <class Context, class Device>
syclcache_status create_context(const syclcache_registry* images, Context* handle,
                                Device* const* devices, std::size_t count,
                                syclcache_context** result) {
  return deliver_handle(result, [&] {
    return context(required(images, "registry")->value, required(handle, "handle"),
                   devices_of(devices, count));
  });
}

template <class Built>
syclcache_status adopt(const syclcache_context* owner, Built* built, syclcache_device target,
                       syclcache_program** result) {
  return deliver_handle(
      result, [&] { return value_of(owner).adopt(required(built, "built"), device_of(target)); });
}

} // namespace
} // namespace syclcache::c

using namespace syclcache::c;

syclcache_status syclcache_context_create_opencl(const syclcache_registry* registry,
                                                 _cl_context* handle, _cl_device_id* const* devices,
                                                 size_t device_count, syclcache_context** context) {
  return create_context(registry, handle, devices, device_count, context);
}

syclcache_status syclcache_context_create_level_zero(const syclcache_registry* registry,
                                                     _ze_context_handle_t* handle,
                                                     _ze_device_handle_t* const* devices,
                                                     size_t device_count,
                                                     syclcache_context** context) {
  return create_context(registry, handle, devices, device_count, context);
}

void syclcache_context_release(syclcache_context* context) {
  delete context;
}

syclcache_status syclcache_context_devices(const syclcache_context* context,
                                           syclcache_device** devices) {
  return deliver(devices, [&] { return copy_out(value_of(context).devices()); });
}

syclcache_status syclcache_context_get_kernel(const syclcache_context* context, const char* name,
                                              syclcache_device device, syclcache_kernel** kernel) {
  return deliver_handle(kernel, [&] {
    return value_of(context).get_kernel(required(name, "name"), device_of(device));
  });
}

syclcache_status syclcache_context_image_for(const syclcache_context* context,
                                             const char* kernel_name, syclcache_device device,
                                             syclcache_image** image) {
  return deliver_handle(image, [&] {
    return value_of(context).image_for(required(kernel_name, "kernel_name"), device_of(device));
  });
}

syclcache_status syclcache_context_get_program(const syclcache_context* context,
                                               const syclcache_image* image,
                                               syclcache_device device, const char* options,
                                               const syclcache_constant* constants,
                                               size_t constant_count, syclcache_program** program) {
  return deliver_handle(program, [&] {
    return value_of(context).get_program(required(image, "image")->value, device_of(device),
                                         optional_text(options),
                                         constants_of(constants, constant_count));
  });
}

syclcache_status syclcache_context_build_source(const syclcache_context* context,
                                                const char* source, syclcache_device device,
                                                const char* options, syclcache_program** program) {
  return deliver_handle(program, [&] {
    return value_of(context).build_source(required(source, "source"), device_of(device),
                                          optional_text(options));
  });
}

syclcache_status syclcache_context_adopt_opencl(const syclcache_context* context,
                                                _cl_program* built, syclcache_device device,
                                                syclcache_program** program) {
  return adopt(context, built, device, program);
}

syclcache_status syclcache_context_adopt_level_zero(const syclcache_context* context,
                                                    _ze_module_handle_t* built,
                                                    syclcache_device device,
                                                    syclcache_program** program) {
  return adopt(context, built, device, program);
}

syclcache_status syclcache_context_set_memory_limit(const syclcache_context* context,
                                                    uint64_t bytes) {
  return guarded([&] { value_of(context).set_memory_limit(bytes); });
}

syclcache_status syclcache_context_memory(const syclcache_context* context,
                                          syclcache_memory_use* use) {
  return guarded([&] {
    const syclcache::memory_use now = value_of(context).memory();
    write_struct(use, {.bytes = now.bytes, .programs = now.programs, .evictions = now.evictions},
                 "use");
  });
}

syclcache_status syclcache_program_get_kernel(const syclcache_program* program, const char* name,
                                              syclcache_kernel** kernel) {
  return deliver_handle(kernel,
                        [&] { return value_of(program).get_kernel(required(name, "name")); });
}

syclcache_status syclcache_program_kernel_names(const syclcache_program* program, char*** names) {
  return deliver(names, [&] { return copy_out(value_of(program).kernel_names()); });
}

const char* syclcache_program_build_log(const syclcache_program* program) {
  return program ? program->value.build_log().c_str() : nullptr;
}

_cl_program* syclcache_program_opencl(const syclcache_program* program) {
  return program ? program->value.opencl() : nullptr;
}

_ze_module_handle_t* syclcache_program_level_zero(const syclcache_program* program) {
  return program ? program->value.level_zero() : nullptr;
}

syclcache_status syclcache_program_origin(const syclcache_program* program, int* origin) {
  return deliver(origin, [&] { return static_cast<int>(value_of(program).origin()); });
}

void syclcache_program_release(syclcache_program* program) {
  delete program;
}

const char* syclcache_kernel_name(const syclcache_kernel* kernel) {
  return kernel ? kernel->value.name().c_str() : nullptr;
}

_cl_kernel* syclcache_kernel_opencl(const syclcache_kernel* kernel) {
  return kernel ? kernel->value.opencl() : nullptr;
}

_ze_kernel_handle_t* syclcache_kernel_level_zero(const syclcache_kernel* kernel) {
  return kernel ? kernel->value.level_zero() : nullptr;
}

syclcache_status syclcache_kernel_origin(const syclcache_kernel* kernel, int* origin) {
  return deliver(origin,
                 [&] { return static_cast<int>(required(kernel, "kernel")->value.origin()); });
}

void syclcache_kernel_release(syclcache_kernel* kernel) {
  delete kernel;
}

syclcache_status syclcache_kernel_lock_acquire(const syclcache_kernel* kernel,
                                               syclcache_kernel_lock** lock) {
  return deliver_handle(lock,
                        [&] { return syclcache::kernel_lock(required(kernel, "kernel")->value); });
}

syclcache_status syclcache_kernel_lock_set_argument(syclcache_kernel_lock* lock, uint32_t index,
                                                    size_t size, const void* value) {
  return guarded([&] { required(lock, "lock")->value.set_argument(index, size, value); });
}

void syclcache_kernel_lock_release(syclcache_kernel_lock* lock) {
  delete lock;
}

syclcache_status syclcache_bundle_create(const syclcache_context* context, int state,
                                         const char* const* kernels, size_t kernel_count,
                                         const syclcache_device* devices, size_t device_count,
                                         syclcache_bundle** bundle) {
  return deliver_handle(bundle, [&] {
    return syclcache::kernel_bundle(value_of(context), state_of(state),
                                    texts_of(kernels, kernel_count, "kernels"),
                                    devices_of(devices, device_count));
  });
}

syclcache_status syclcache_bundle_from_images(const syclcache_context* context, int state,
                                              syclcache_image* const* images, size_t image_count,
                                              const syclcache_device* devices, size_t device_count,
                                              syclcache_bundle** bundle) {
  return deliver_handle(bundle, [&] {
    return syclcache::kernel_bundle::from_images(value_of(context), state_of(state),
                                                 values_of(images, image_count, "images"),
                                                 devices_of(devices, device_count));
  });
}

void syclcache_bundle_release(syclcache_bundle* bundle) {
  delete bundle;
}

syclcache_status syclcache_bundle_state(const syclcache_bundle* bundle, int* state) {
  return deliver(state, [&] { return static_cast<int>(value_of(bundle).state()); });
}

syclcache_status syclcache_bundle_devices(const syclcache_bundle* bundle,
                                          syclcache_device** devices) {
  return deliver(devices, [&] { return copy_out(value_of(bundle).devices()); });
}

syclcache_status syclcache_bundle_kernel_names(const syclcache_bundle* bundle, char*** names) {
  return deliver(names, [&] { return copy_out(value_of(bundle).kernel_names()); });
}

syclcache_status syclcache_bundle_has_kernel(const syclcache_bundle* bundle, const char* name,
                                             syclcache_device device, int* answer) {
  return deliver(answer, [&] {
    return value_of(bundle).has_kernel(required(name, "name"), device_of(device));
  });
}

syclcache_status syclcache_bundle_image_for(const syclcache_bundle* bundle, const char* kernel_name,
                                            syclcache_device device, syclcache_image** image) {
  return deliver_handle(image, [&] {
    return value_of(bundle).image_for(required(kernel_name, "kernel_name"), device_of(device));
  });
}

syclcache_status syclcache_bundle_set_constant(syclcache_bundle* input, uint32_t id, size_t size,
                                               const void* value) {
  return guarded(
      [&] { required(input, "bundle")->value.set_constant(id, size, required(value, "value")); });
}

syclcache_status syclcache_bundle_set_named_constant(syclcache_bundle* input, const char* name,
                                                     size_t size, const void* value) {
  return guarded([&] {
    required(input, "bundle")
        ->value.set_constant(required(name, "name"), size, required(value, "value"));
  });
}

syclcache_status syclcache_bundle_get_kernel(const syclcache_bundle* executable, const char* name,
                                             const syclcache_context* user, syclcache_device device,
                                             syclcache_kernel** kernel) {
  return deliver_handle(kernel, [&] {
    required(name, "name");
    return user ? value_of(executable).get_kernel(name, user->value, device_of(device))
                : value_of(executable).get_kernel(name, device_of(device));
  });
}

syclcache_status syclcache_bundle_compile(const syclcache_bundle* input, const char* options,
                                          syclcache_bundle** object) {
  return deliver_handle(
      object, [&] { return syclcache::compile(value_of(input), optional_text(options)); });
}

syclcache_status syclcache_bundle_link(syclcache_bundle* const* objects, size_t count,
                                       const char* options, syclcache_bundle** executable) {
  return deliver_handle(executable, [&] {
    return syclcache::link(values_of(objects, count, "objects"), optional_text(options));
  });
}

syclcache_status syclcache_bundle_build(const syclcache_bundle* input, const char* options,
                                        syclcache_bundle** executable) {
  return deliver_handle(executable,
                        [&] { return syclcache::build(value_of(input), optional_text(options)); });
}

syclcache_status syclcache_bundle_join(syclcache_bundle* const* bundles, size_t count,
                                       syclcache_bundle** joined) {
  return deliver_handle(joined,
                        [&] { return syclcache::join(values_of(bundles, count, "bundles")); });
}
