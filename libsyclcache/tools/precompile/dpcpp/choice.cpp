#include "precompile/dpcpp/choice.hpp"

#include "os/text.hpp"

#include <algorithm>
#include <map>

// A launch takes a native image only if its compile_target is the device's own name, or if it has
// none. get_kernel_bundle() ignores the compile_target. So whenever a bundle compiles SPIR-V, a
// launch does too, and the launch's rule says what to build.
namespace syclcache {
namespace {

/// By file and kernel, the native image that a launch takes. Another file's does not count, since
/// in a folder that may be another program.
using NativeImages = std::map<std::pair<std::string_view, std::string_view>, const FoundImage*>;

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

bool launch_takes_native(const CatalogueEntry& entry, const Destination& destination) {
  if (!is_gpu_code(*entry.found)) {
    return entry.found->kind == PayloadKind::CpuObject && destination.device.is_cpu;
  }
  const std::string& name = entry.outline.requirements.compile_target;
  if (name.empty()) {
    return is_intel_gpu(destination.device);
  }
  return dpcpp_surely_knows(destination) && name == destination.target->name;
}

NativeImages native_images_for(const Catalogue& catalogue, const Destination& destination) {
  NativeImages images;
  for (std::size_t position = 0; position < catalogue.size(); ++position) {
    const CatalogueEntry& entry = catalogue[position];
    if (entry.defect.empty() && is_for_spir_devices(*entry.found) &&
        launch_takes_native(entry, destination)) {
      for (const std::string_view kernel : entry.kernels) {
        images.insert({{entry.found->file, kernel}, entry.found});
      }
    }
  }
  return images;
}

bool are_all_native(const CatalogueEntry& entry, const NativeImages& natives) {
  return !entry.kernels.empty() &&
         std::all_of(entry.kernels.begin(), entry.kernels.end(), [&](std::string_view kernel) {
           return natives.contains({entry.found->file, kernel});
         });
}

/// The objection to its requirements alone, whatever its target.
std::string requirements_objection(const CatalogueEntry& entry, const Destination& destination) {
  DeviceImage portable{.code = Image::borrowing(ImageFormat::Spirv, ""),
                       .requirements = entry.outline.requirements};
  portable.requirements.compile_target.clear();
  return judge(portable, destination.device).objection;
}

ImageUse use_of_native(const CatalogueEntry& entry, const Destination& destination,
                       const NativeImages& natives) {
  const std::string objection = judge(entry.outline, destination.device).objection;
  const std::string& target = entry.outline.requirements.compile_target;
  const bool may_be_loaded = is_gpu_code(*entry.found) && is_intel_gpu(destination.device) &&
                             requirements_objection(entry, destination).empty();
  if (may_be_loaded && target.empty() && (!objection.empty() || entry.outline.has_unknown_target)) {
    return unpredictable(concat(
        objection.empty() ? "it does not say which GPU it is for" : objection,
        ", and DPC++ prefers it to SPIR-V on every Intel GPU because it has no compile_target. If "
        "it does not fit, the driver compiles it again or refuses it"));
  }
  if (may_be_loaded && !objection.empty() && !entry.kernels.empty() &&
      !are_all_native(entry, natives)) {
    return unpredictable(concat(objection,
                                ". A launch passes it over, but get_kernel_bundle() loads it, and "
                                "then the driver compiles it again or refuses it"));
  }
  return not_needed(objection.empty() ? "it is native code already" : objection);
}

ImageUse use_of_spirv(const CatalogueEntry& entry, const Destination& destination,
                      const NativeImages& natives) {
  std::string objection = judge(entry.outline, destination.device).objection;
  if (entry.outline.requirements.bfloat16_library == Bfloat16Library::Fallback &&
      destination.device.has_native_bfloat16) {
    objection = "it is the bfloat16 library for devices that lack the conversions";
  }
  if (!objection.empty()) {
    return not_needed(objection);
  }
  ImageUse use{.is_linkable = true};
  // DPC++ compiles a kernel that reads specialization constants even if it has native code for it.
  if (are_all_native(entry, natives) && !entry.has_constants) {
    use.reason = concat("DPC++ takes the native code in ",
                        natives.at({entry.found->file, entry.kernels.front()})->name);
  }
  return use;
}

ImageUse use_of(const CatalogueEntry& entry, const Destination& destination,
                const NativeImages& natives) {
  const FoundImage& image = *entry.found;
  if (!is_for_spir_devices(image)) {
    return not_needed(concat("it is for another back end, ", image.target_spec));
  }
  if (!entry.defect.empty()) {
    return unpredictable(concat("it is malformed: ", entry.defect));
  }
  switch (image.kind) {
  case PayloadKind::Spirv:
    return use_of_spirv(entry, destination, natives);
  case PayloadKind::Bitcode:
    return unpredictable("it is LLVM bitcode, whose builds are not cached");
  case PayloadKind::Unknown:
    return unpredictable("its format is unknown");
  default:
    return use_of_native(entry, destination, natives);
  }
}

} // namespace

std::vector<ImageUse> choose_images(const Catalogue& catalogue, const Destination& destination) {
  const NativeImages natives = native_images_for(catalogue, destination);
  std::vector<ImageUse> uses;
  uses.reserve(catalogue.size());
  for (std::size_t position = 0; position < catalogue.size(); ++position) {
    uses.push_back(use_of(catalogue[position], destination, natives));
  }
  return uses;
}

} // namespace syclcache
