#include "library/device_context.hpp"

#include "image/spirv.hpp"
#include "library/images.hpp"
#include "os/signals.hpp"
#include "os/text.hpp"
#include "source/headers.hpp"

#include <algorithm>
#include <set>

namespace syclcache {
namespace {

std::string joined(std::string_view first, std::string_view second) {
  return concat(first, first.empty() || second.empty() ? "" : " ", second);
}

/// Drivers take C strings, so they would silently build without the rest.
void refuse_nul(std::string_view options) {
  if (options.find('\0') != std::string_view::npos) {
    throw error(errc::invalid_argument, "the options hold a NUL. Leave it out of their length.");
  }
}

CheckedRequest with_headers(BuildRequest request) {
  refuse_nul(request.options);
  CheckedRequest checked{std::move(request)};
  checked.why_uncacheable = track_source_headers(checked.request);
  return checked;
}

CheckedRequest request_for(const BuildUnit& unit, Operation operation) {
  const DeviceImage& image = *unit.image;
  std::string options = joined(image.compile_options, unit.options);
  if (operation == Operation::Build) {
    options = joined(options, image.link_options);
  }
  return with_headers({.operation = operation,
                       .image = image.code,
                       .options = std::move(options),
                       .constants = canonical_constants(image.code.bytes(), unit.constants)});
}

/// As with a dynamic linker, the first that was registered wins among equals.
void add_exporters(std::vector<BuildUnit>& units, const ImageRegistry& registry,
                   const DeviceCapabilities& device) {
  std::set<std::string_view> defined;
  for (const BuildUnit& unit : units) {
    defined.insert(unit.image->exports.begin(), unit.image->exports.end());
  }
  for (std::size_t index = 0; index < units.size(); ++index) {
    const BuildUnit importer = units[index];
    for (const std::string& symbol : importer.image->imports) {
      if (defined.contains(symbol)) {
        continue;
      }
      const ImageRanking ranking =
          rank_images(registry.exporting(symbol), device, NativeImages::Excluded);
      if (ranking.groups.empty()) {
        throw error(errc::build_failed,
                    concat("image ", importer.image->label, " imports ", printable(symbol),
                           ", which no registered image exports for ", device.name,
                           ". Register the image that defines it.", ranking.objections));
      }
      const ImagePointer& exporter = ranking.groups.front().front();
      defined.insert(exporter->exports.begin(), exporter->exports.end());
      units.push_back({exporter, importer.options});
    }
  }
}

} // namespace

CheckedRequest request_for_source(std::string_view source, std::string_view options) {
  return with_headers(
      {.image = Image::borrowing(ImageFormat::Source, source), .options = std::string(options)});
}

CheckedRequest request_to_compile(const BuildUnit& unit) {
  return request_for(unit, Operation::Compile);
}

CheckedRequest request_to_build(const BuildUnit& unit, const ImageRegistry& registry,
                                const DeviceCapabilities& device) {
  return unit.image->imports.empty() ? request_for(unit, Operation::Build)
                                     : request_to_link({unit}, {}, registry, device);
}

CheckedRequest request_to_link(std::vector<BuildUnit> units, std::string_view options,
                               const ImageRegistry& registry, const DeviceCapabilities& device) {
  refuse_nul(options);
  add_exporters(units, registry, device);
  CheckedRequest link{{.operation = Operation::Link}};
  std::set<std::string_view> seen_options;
  for (const BuildUnit& unit : units) {
    CheckedRequest object = request_to_compile(unit);
    link.request.inputs.push_back(std::move(object.request));
    if (link.why_uncacheable.empty()) {
      link.why_uncacheable = std::move(object.why_uncacheable);
    }
    if (seen_options.insert(unit.image->link_options).second) {
      link.request.options = joined(link.request.options, unit.image->link_options);
    }
  }
  link.request.options = joined(link.request.options, options);
  return link;
}

bool is_current(const BuildRequest& request) {
  const bool source = request.image && request.image->format() == ImageFormat::Source;
  return (!source || headers_are_unchanged(request)) &&
         std::all_of(request.inputs.begin(), request.inputs.end(), is_current);
}

bool takes_constant(const DeviceImage& image, std::uint32_t id, std::size_t size) {
  if (image.code.format() != ImageFormat::Spirv) {
    return false;
  }
  const auto declared = spirv_constants(image.code.bytes());
  const auto found = declared.find(id);
  if (found != declared.end() && found->second.size != size) {
    throw error(errc::invalid_argument,
                concat("specialization constant ", id, " of image ", image.label, " has ",
                       found->second.size, " bytes, not ", size));
  }
  return found != declared.end();
}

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
  const ProgramPointer program = build({choose_for_kernel(name, device, true).value()}, device);
  KernelPointer found = kernel_in(program, name);
  add_shortcut(name, device, {program->weak_from_this(), found.get()}, generation);
  return found;
}

ImageChoice DeviceContext::choose(const Images& images, std::string_view what, std::size_t device,
                                  bool native_allowed) {
  std::function<bool(const ImagePointer&)> load;
  if (native_allowed) {
    load = [&](const ImagePointer& image) {
      return try_get_or_build(request_to_build({image}, *registry_, backend_->capabilities(device)),
                              device) != nullptr;
    };
  }
  ImageChoice choice = choose_image(images, what, backend_->capabilities(device), load);
  if (!choice.image && native_allowed) {
    const auto found = std::ranges::find_if(
        images, [&](const ImagePointer& image) { return suits_by_its_spirv(image, device); });
    choice.image = found != images.end() ? *found : nullptr;
  }
  return choice;
}

bool DeviceContext::suits_by_its_spirv(const ImagePointer& image, std::size_t device) {
  if (image->code.format() != ImageFormat::Native || !image->imports.empty()) {
    return false;
  }
  const auto request = request_inside(request_for({image}, Operation::Build).request, device);
  return request && suitability_of({.code = *request->image, .requirements = image->requirements},
                                   backend_->capabilities(device))
                        .objection.empty();
}

ImageChoice DeviceContext::choose_for_kernel(std::string_view name, std::size_t device,
                                             bool native_allowed) {
  const Images images = registry_->with_kernel(name);
  if (images.empty()) {
    throw error(errc::unknown_kernel,
                concat("no registered image has a kernel '", printable(name), '\''));
  }
  return choose(images, concat("kernel '", name, '\''), device, native_allowed);
}

ProgramPointer DeviceContext::build(const BuildUnit& unit, std::size_t device) {
  return get_or_build(request_to_build(unit, *registry_, backend_->capabilities(device)), device);
}

ProgramPointer DeviceContext::get_or_build(const CheckedRequest& checked, std::size_t device) {
  ProgramPointer program = try_get_or_build(checked, device);
  if (auto inside = program ? std::nullopt : request_inside(checked.request, device)) {
    program = try_get_or_build({std::move(*inside)}, device);
  }
  if (!program) {
    throw error(errc::no_suitable_image, refused_binary_reason);
  }
  return program->hand_out();
}

std::optional<BuildRequest> DeviceContext::request_inside(const BuildRequest& native,
                                                          std::size_t device) {
  const os::DeferredCancellation deferred;
  std::optional<Recompilation> compile = backend_->recompilation(native, device);
  return compile && compile->why_unknown.empty() ? std::optional(std::move(compile->request))
                                                 : std::nullopt;
}

ProgramPointer DeviceContext::try_get_or_build(const CheckedRequest& checked, std::size_t device) {
  const os::DeferredCancellation deferred;
  const BuildRequest& request = checked.request;
  const auto make = [&] {
    const bool native = request.image && request.image->format() == ImageFormat::Native;
    auto made =
        native ? backend_->load(request, device)
               : backend_->make(request, device, checked.why_uncacheable, {OnMiss::BuildOrDefer});
    return made ? std::make_shared<LoadedProgram>(backend_, std::move(made), programs_) : nullptr;
  };
  if (!checked.why_uncacheable.empty()) {
    ProgramPointer program;
    programs_->retry_if_out_of_memory([&] { program = make(); });
    return program;
  }
  // The key on disk, with the device's place in this context for its identity.
  return programs_->get(make_key(request, DeviceIdentity{.id = concat(device)}).encoded(),
                        {.make = make, .key_holds = [&] { return is_current(request); }});
}

ProgramPointer DeviceContext::adopt(void* handle, std::size_t device) {
  return with_origin(
      std::make_shared<LoadedProgram>(backend_, backend_->adopt(handle, device), programs_),
      code_origin::adopted);
}

} // namespace syclcache
