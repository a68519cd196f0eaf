#include "library/device_context.hpp"

#include "library/image_choice.hpp"
#include "os/cancellation.hpp"
#include "os/text.hpp"

#include <algorithm>

namespace syclcache {

DeviceContext::DeviceContext(std::shared_ptr<const ImageRegistry> registry,
                             std::shared_ptr<Backend> backend, std::uint64_t memory_limit)
    : registry_(std::move(registry)), backend_(std::move(backend)),
      programs_(std::make_shared<ProgramCache>(memory_limit)),
      shortcuts_(backend_->devices().size()) {
  // Each other name in a bucket is a mispredicted branch and a cache miss on the way to a launch.
  for (NameMap<Shortcut>& shortcuts : shortcuts_) {
    shortcuts.max_load_factor(0.125F);
  }
}

DeviceContext::~DeviceContext() {
  const os::DeferredCancellation deferred;
  backend_.reset();
}

std::size_t DeviceContext::index_of(const void* device) const {
  if (device == nullptr) {
    return 0;
  }
  const std::vector<void*>& devices = backend_->devices();
  const auto found = std::find(devices.begin(), devices.end(), device);
  if (found == devices.end()) {
    throw error(errc::wrong_device,
                "the device is not one of those that the context was made with");
  }
  return found - devices.begin();
}

KernelPointer DeviceContext::follow_shortcut(std::string_view name, std::size_t device) {
  const std::shared_lock lock(shortcut_mutex_);
  const auto found = shortcuts_[device].find(name);
  if (found == shortcuts_[device].end() || shortcut_generation_ != registry_->generation()) {
    return nullptr;
  }
  ProgramPointer program = found->second.program.lock();
  if (!program) {
    return nullptr;
  }
  programs_->touch(*program);
  return {std::move(program), found->second.kernel};
}

void DeviceContext::add_shortcut(std::string_view name, std::size_t device, Shortcut shortcut,
                                 std::uint64_t generation) {
  const std::lock_guard lock(shortcut_mutex_);
  const os::DeferredFork deferred;
  if (generation > shortcut_generation_) {
    shortcut_generation_ = generation;
    for (NameMap<Shortcut>& outdated : shortcuts_) {
      outdated.clear();
    }
  }
  // A choice that was made while an image came or went is not kept.
  if (generation == shortcut_generation_) {
    shortcuts_[device].insert_or_assign(std::string(name), std::move(shortcut));
  }
}

KernelPointer DeviceContext::kernel(std::string_view name, std::size_t device) {
  if (KernelPointer known = follow_shortcut(name, device)) {
    return known;
  }
  const std::uint64_t generation = registry_->generation();
  const ProgramPointer program = build({choose_for_kernel(name, device, true)}, device);
  KernelPointer found = program->kernel(name);
  add_shortcut(name, device, {program, found.get()}, generation);
  return found;
}

ImagePointer DeviceContext::choose(const Images& images, std::string_view what, std::size_t device,
                                   bool native_allowed) {
  std::function<void(const ImagePointer&)> load;
  if (native_allowed) {
    load = [&](const ImagePointer& image) { build({image}, device); };
  }
  return choose_image(images, what, backend_->capabilities(device), load);
}

ImagePointer DeviceContext::choose_for_kernel(std::string_view name, std::size_t device,
                                              bool native_allowed) {
  const Images images = registry_->with_kernel(name);
  if (images.empty()) {
    throw error(errc::unknown_kernel,
                concat("no registered image has a kernel '", printable(name), '\''));
  }
  return choose(images, concat("kernel '", name, '\''), device, native_allowed);
}

ProgramPointer DeviceContext::build(const Unit& unit, std::size_t device) {
  return realize(work_to_build(unit, *registry_, backend_->capabilities(device)), device);
}

ProgramPointer DeviceContext::realize(const Work& work, std::size_t device) {
  const os::DeferredCancellation deferred;
  const BuildRequest& request = work.request;
  const auto make = [&] {
    const bool native = request.image && request.image->format() == ImageFormat::Native;
    auto made = native ? backend_->load(request, device)
                       : backend_->make(request, device, work.why_uncacheable);
    return std::make_shared<LoadedProgram>(backend_, std::move(made), programs_);
  };
  if (!work.why_uncacheable.empty()) {
    ProgramPointer program;
    programs_->retry_if_out_of_memory([&] { program = make(); });
    return program;
  }
  // The key on disk, with the device's place in this context for its identity.
  return programs_->get(make_key(request, DeviceIdentity{.id = concat(device)}).encoded(),
                        {.make = make, .key_holds = [&] { return is_current(request); }});
}

ProgramPointer DeviceContext::adopt(void* handle, std::size_t device) {
  return std::make_shared<LoadedProgram>(backend_, backend_->adopt(handle, device), programs_);
}

} // namespace syclcache
