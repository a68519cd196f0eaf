#include "precompile/dpcpp/image_index.hpp"

#include "image/spirv.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <map>
#include <unordered_set>

namespace syclcache {
namespace {

std::vector<std::string> virtual_sets_of(const FoundImage& image) {
  std::vector<std::string> names;
  for (const property& entry : properties_in(image, "SYCL/virtual functions")) {
    if (const auto* list = std::get_if<std::string>(&entry.value)) {
      for (std::string& name : split(list->substr(0, list->find('\0')), ",")) {
        names.push_back(std::move(name));
      }
    }
  }
  return names;
}

/// Only a GPU binary that lacks a compile_target has to be read to learn what it is for.
void fill_outline(DeviceImage& outline, const FoundImage& image) {
  outline.requirements = read_requirements(image.properties);
  outline.target_spec = image.target_spec;
  if ((image.kind == PayloadKind::GpuBinary || image.kind == PayloadKind::GpuArchive) &&
      outline.requirements.compile_target.empty()) {
    const std::string bytes = image.read();
    const ImagePointer binary = make_device_image({.bytes = bytes});
    outline.target_spec = gpu_target_spec;
    outline.built_for = binary->built_for;
    outline.has_unknown_target = binary->has_unknown_target;
  }
}

IndexedImage index_image(const FoundImage& image) {
  const ImageFormat format =
      image.kind == PayloadKind::Spirv ? ImageFormat::Spirv : ImageFormat::Native;
  IndexedImage entry{.found = &image,
                     .outline = {.code = Image::borrowing(format, "")},
                     .virtual_sets = virtual_sets_of(image),
                     .has_constants =
                         !properties_in(image, "SYCL/specialization constants").empty()};
  try {
    fill_outline(entry.outline, image);
    entry.bundle_state = bundle_state_of(image.properties);
  } catch (const std::runtime_error& error) {
    entry.defect = error.what();
  }
  return entry;
}

template <class Map>
ImageIndex::Positions positions_in(const Map& index, std::string_view name) {
  const auto found = index.find(name);
  return found != index.end() ? found->second : ImageIndex::Positions();
}

// A launch takes a native image only if its compile_target is the device's own name, or if it has
// none. get_kernel_bundle() ignores the compile_target. So whenever a bundle compiles SPIR-V, a
// launch does too, and the launch's rule says what to build.

/// KernelImages maps a file and a kernel to an image. Another file's image does not count, since in
/// a folder that file may be another program.
using KernelImages = std::map<std::pair<std::string_view, std::string_view>, const FoundImage*>;

/// LaunchChoices holds the native images that a launch takes, and the SPIR-V that it takes without
/// them.
struct LaunchChoices {
  KernelImages natives;
  KernelImages portable;
};

ImageUse not_needed(std::string reason) {
  return {.reason = std::move(reason)};
}

ImageUse unpredictable(std::string reason) {
  return {.reason = std::move(reason), .kind = OmissionKind::Unpredictable};
}

bool is_for_spir_devices(const FoundImage& image) {
  constexpr std::string_view specs[] = {"",     "<unknown>",     "spir64",       "spirv64",
                                        "spir", gpu_target_spec, cpu_target_spec};
  return std::find(std::begin(specs), std::end(specs), image.target_spec) != std::end(specs);
}

bool is_gpu_code(const FoundImage& image) {
  return image.kind == PayloadKind::GpuBinary || image.kind == PayloadKind::GpuArchive;
}

/// DPC++ knows a GPU by its exact IP version. Old drivers report none that it understands, and its
/// table has another revision of WCL than the one that is sold.
bool dpcpp_surely_knows(const Destination& destination) {
  return destination.target != nullptr && destination.target->name != "intel_gpu_wcl" &&
         destination.device.ip_version >= all_targets().front().ip_version;
}

bool launch_takes_native(const IndexedImage& entry, const Destination& destination) {
  if (!is_gpu_code(*entry.found)) {
    return entry.found->kind == PayloadKind::CpuObject && destination.device.is_cpu;
  }
  const std::string& name = entry.outline.requirements.compile_target;
  if (name.empty()) {
    return is_intel_gpu(destination.device);
  }
  return dpcpp_surely_knows(destination) && name == destination.target->name;
}

LaunchChoices launch_choices_for(const ImageIndex& index, const Destination& destination) {
  LaunchChoices choices;
  std::unordered_set<std::string_view> files_with_gpu_code;
  for (std::size_t position = 0; position < index.size(); ++position) {
    if (is_gpu_code(*index[position].found)) {
      files_with_gpu_code.insert(index[position].found->file);
    }
  }
  for (std::size_t position = 0; position < index.size(); ++position) {
    const IndexedImage& entry = index[position];
    const FoundImage& image = *entry.found;
    const bool is_portable = image.kind == PayloadKind::Spirv;
    if (entry.defect.empty() && is_for_spir_devices(image) &&
        (is_portable ? files_with_gpu_code.contains(image.file)
                     : launch_takes_native(entry, destination))) {
      for (const std::string_view kernel : entry.kernels) {
        (is_portable ? choices.portable : choices.natives).insert({{image.file, kernel}, &image});
      }
    }
  }
  return choices;
}

bool has_all_kernels(const KernelImages& images, const IndexedImage& entry) {
  return !entry.kernels.empty() &&
         std::all_of(entry.kernels.begin(), entry.kernels.end(), [&](std::string_view kernel) {
           return images.contains({entry.found->file, kernel});
         });
}

/// Returns why the device does not meet the image's requirements, whatever the image's target, or
/// "" if it does.
std::string requirements_objection(const IndexedImage& entry, const Destination& destination) {
  DeviceImage portable{.code = Image::borrowing(ImageFormat::Spirv, ""),
                       .requirements = entry.outline.requirements};
  portable.requirements.compile_target.clear();
  return suitability_of(portable, destination.device).objection;
}

/// Returns the use of a GPU binary or a CPU object, if the driver compiles nothing of it.
ImageUse use_of_machine_code(const IndexedImage& entry, const Destination& destination,
                             bool may_be_loaded, const KernelImages& natives) {
  const std::string objection = suitability_of(entry.outline, destination.device).objection;
  const std::string& target = entry.outline.requirements.compile_target;
  if (may_be_loaded && target.empty() && (!objection.empty() || entry.outline.has_unknown_target)) {
    return unpredictable(
        concat(objection.empty() ? "it does not say which GPU it is for" : objection,
               entry.found->properties.empty() ? ""
                                               : ", and DPC++ prefers it to SPIR-V on every Intel "
                                                 "GPU because it has no compile_target",
               ". If it does not fit, the driver refuses it, since it has no SPIR-V that the "
               "driver would use"));
  }
  if (may_be_loaded && !objection.empty() && !entry.kernels.empty() &&
      !has_all_kernels(natives, entry)) {
    return unpredictable(concat(objection,
                                ". A launch passes it over, but get_kernel_bundle() loads it, and "
                                "then the driver compiles it again or refuses it. If the program "
                                "uses bundles, run it once and use --used"));
  }
  return not_needed(objection.empty() ? "it is native code already" : objection);
}

ImageUse use_of_native(const IndexedImage& entry, const Destination& destination,
                       const LaunchChoices& choices) {
  const bool may_be_loaded = is_gpu_code(*entry.found) && is_intel_gpu(destination.device) &&
                             requirements_objection(entry, destination).empty();
  ImageUse use = use_of_machine_code(entry, destination, may_be_loaded, choices.natives);
  // If a launch finds no image for the kernels, the program can only be using a bundle.
  use.is_loaded_binary =
      may_be_loaded &&
      (launch_takes_native(entry, destination) ||
       (!has_all_kernels(choices.natives, entry) && !has_all_kernels(choices.portable, entry)));
  return use;
}

ImageUse use_of_spirv(const IndexedImage& entry, const Destination& destination,
                      const KernelImages& natives) {
  std::string objection = suitability_of(entry.outline, destination.device).objection;
  if (entry.outline.requirements.bfloat16_library == Bfloat16Library::Fallback &&
      destination.device.has_native_bfloat16) {
    objection = "it is the bfloat16 library for devices that lack the conversions";
  }
  if (!objection.empty()) {
    return not_needed(objection);
  }
  ImageUse use{.is_linkable = true};
  // DPC++ compiles a kernel that reads specialization constants even if it has native code for it.
  if (has_all_kernels(natives, entry) && !entry.has_constants) {
    use.reason = concat("DPC++ takes the native code in ",
                        natives.at({entry.found->file, entry.kernels.front()})->name);
  }
  return use;
}

ImageUse use_of(const IndexedImage& entry, const Destination& destination,
                const LaunchChoices& choices) {
  const FoundImage& image = *entry.found;
  if (!is_for_spir_devices(image)) {
    return not_needed(concat("it is for another back end, ", image.target_spec));
  }
  if (!entry.defect.empty()) {
    return unpredictable(concat("it is malformed: ", entry.defect));
  }
  switch (image.kind) {
  case PayloadKind::Spirv:
    return use_of_spirv(entry, destination, choices.natives);
  case PayloadKind::Bitcode:
    return unpredictable("it is LLVM bitcode, whose builds are not cached");
  case PayloadKind::Unknown:
    return unpredictable("its format is unknown");
  default:
    return use_of_native(entry, destination, choices);
  }
}

std::string failure_to_read(const FoundImage& image, const std::runtime_error& error) {
  return concat(image.name, " cannot be read: ", error.what());
}

std::string read_gpu_binary(const FoundImage& image) try {
  return image.read();
} catch (const std::runtime_error& error) {
  throw FormatError(failure_to_read(image, error));
}

} // namespace

ImageIndex::ImageIndex(std::span<const FoundImage> images) : payloads_(images.size()) {
  entries_.reserve(images.size());
  for (const FoundImage& image : images) {
    entries_.push_back(index_image(image));
    index_symbols(entries_.size() - 1);
  }
}

void ImageIndex::index_symbols(std::size_t position) {
  IndexedImage& entry = entries_[position];
  for (const property& symbol : properties_in(*entry.found, "SYCL/exported symbols")) {
    exporters_[symbol.name].push_back(position);
  }
  for (const property& symbol : properties_in(*entry.found, "SYCL/imported symbols")) {
    entry.imports.emplace_back(symbol.name);
  }
  entry.kernels = kernels_among_entries(*entry.found);
  for (const std::string& name : entry.virtual_sets) {
    virtual_sets_[name].push_back(position);
  }
  files_[entry.found->file].push_back(position);
}

ImageIndex::Positions ImageIndex::exporters_of(std::string_view symbol) const {
  return positions_in(exporters_, symbol);
}

ImageIndex::Positions ImageIndex::members_of(std::string_view virtual_set) const {
  return positions_in(virtual_sets_, virtual_set);
}

ImageIndex::Positions ImageIndex::images_of(std::string_view file) const {
  return positions_in(files_, file);
}

const Image& ImageIndex::code(std::size_t position) {
  Payload& payload = payloads_[position];
  const FoundImage& image = *entries_[position].found;
  if (!payload.code && payload.failure.empty()) {
    try {
      std::string bytes = image.read();
      check_spirv_lengths(bytes);
      payload.code = Image::owning(ImageFormat::Spirv, std::move(bytes));
    } catch (const std::runtime_error& error) {
      payload.failure = failure_to_read(image, error);
    }
  }
  if (!payload.code) {
    throw FormatError(payload.failure);
  }
  return *payload.code;
}

std::optional<Recompilation>
ImageIndex::recompilation(std::size_t position, const GpuDriver& driver, std::string_view options) {
  const std::string binary = read_gpu_binary(*entries_[position].found);
  std::optional<Recompilation> compile = recompilation_of(binary, driver, options);
  if (compile) {
    std::optional<Image>& code = compile->request.image;
    const auto known = embedded_code_.find(code->digest());
    code = known != embedded_code_.end() ? known->second : code->owned();
    embedded_code_.emplace(code->digest(), *code);
  }
  return compile;
}

std::string ImageIndex::recompiled_code(std::size_t position, const GpuDriver& driver) const {
  const std::string binary = read_gpu_binary(*entries_[position].found);
  const std::optional<Recompilation> compile = recompilation_of(binary, driver, "");
  return compile ? compile->request.image->description() : "";
}

std::vector<ImageUse> choose_images(const ImageIndex& index, const Destination& destination) {
  const LaunchChoices choices = launch_choices_for(index, destination);
  std::vector<ImageUse> uses;
  uses.reserve(index.size());
  for (std::size_t position = 0; position < index.size(); ++position) {
    uses.push_back(use_of(index[position], destination, choices));
  }
  return uses;
}

} // namespace syclcache
