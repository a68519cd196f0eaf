#include "intel/selection.hpp"

#include "intel/targets.hpp"
#include "os/text.hpp"

#include <algorithm>

namespace syclcache {
namespace {

/// How an image's target relates to the device's, best first.
enum class Fit {
  NamedExact,
  NamedCompatible,
  /// It has no compile_target, but its code says what it was built for.
  BuiltExact,
  BuiltCompatible,
  Unspecified,
  None,
};

/// DPC++'s numbers for sycl::aspect.
enum Aspect : std::uint32_t {
  Cpu = 1,
  Gpu = 2,
  Accelerator = 3,
  Fp16 = 5,
  Fp64 = 6,
  Int64BaseAtomics = 7,
  Int64ExtendedAtomics = 8,
  Images = 9,
  Atomic64 = 28,
  LegacyImages = 41,
  Esimd = 53,
  Matrix = 58,
};

struct Feature {
  std::string_view name;
  bool is_present;
};

std::uint32_t architecture_of(const DeviceCapabilities& device) {
  return is_intel_gpu(device) ? architecture_of_device(device.ip_version, device.pci_id) : 0;
}

/// Returns nothing for an aspect that the device cannot be asked about.
std::optional<Feature> feature_of(std::uint32_t aspect, const DeviceCapabilities& device) {
  switch (aspect) {
  case Cpu:
    return Feature{"a CPU", device.is_cpu};
  case Gpu:
    return Feature{"a GPU", device.is_gpu};
  case Accelerator:
    return Feature{"an accelerator", !device.is_cpu && !device.is_gpu};
  case Fp16:
    return Feature{"fp16", device.has_fp16};
  case Fp64:
    return Feature{"fp64", device.has_fp64};
  case Int64BaseAtomics:
  case Int64ExtendedAtomics:
  case Atomic64:
    return Feature{"64-bit atomics", device.has_atomic64};
  case Images:
  case LegacyImages:
    return Feature{"image support", device.has_images};
  case Esimd:
    return Feature{"ESIMD", is_intel_gpu(device)};
  case Matrix:
    return Feature{"matrix units", device.has_matrix_units};
  default:
    return std::nullopt;
  }
}

std::vector<std::uint32_t> aspects_of(const Requirements& needs) {
  std::vector<std::uint32_t> aspects = needs.aspects;
  if (needs.is_esimd) {
    aspects.push_back(Esimd);
  }
  // Which shapes and types of matrix a device can multiply is for its compiler to say.
  if (needs.uses_joint_matrix) {
    aspects.push_back(Matrix);
  }
  return aspects;
}

void add_once(std::vector<std::string>& list, std::string_view item) {
  if (std::find(list.begin(), list.end(), item) == list.end()) {
    list.emplace_back(item);
  }
}

template <class Numbers>
std::string join_numbers(const Numbers& numbers, std::string_view separator) {
  std::vector<std::string> texts;
  texts.reserve(numbers.size());
  for (const auto number : numbers) {
    texts.push_back(concat(number));
  }
  return join(texts, separator);
}

Fit fit_of_code(const DeviceImage& image, std::uint32_t architecture) {
  const auto any = [&](auto relation) {
    return std::any_of(image.built_for.begin(), image.built_for.end(),
                       [&](std::uint32_t version) { return relation(version, architecture); });
  };
  return any(is_same_architecture) ? Fit::BuiltExact
         : any(is_compatible)      ? Fit::BuiltCompatible
                                   : Fit::None;
}

/// A compile_target binds SPIR-V and source too, since they may have been specialized for it.
Fit fit_of(const DeviceImage& image, const DeviceCapabilities& device) {
  const std::string& name = image.requirements.compile_target;
  const std::uint32_t architecture = architecture_of(device);
  if (image.target_spec == cpu_target_spec || name == cpu_target_spec) {
    return !device.is_intel_cpu_runtime ? Fit::None
           : name.empty()               ? Fit::Unspecified
                                        : Fit::NamedExact;
  }
  if (const Target* target = target_named(name)) {
    return is_same_architecture(target->ip_version, architecture) ? Fit::NamedExact
           : is_compatible(target->ip_version, architecture)      ? Fit::NamedCompatible
                                                                  : Fit::None;
  }
  // For a name that is newer than our table, the code itself may still tell.
  if (const Fit fit = fit_of_code(image, architecture); fit != Fit::None || !name.empty()) {
    return fit;
  }
  if (image.target_spec != gpu_target_spec) {
    return Fit::Unspecified;
  }
  const bool driver_decides = image.has_unknown_target || architecture == 0;
  return is_intel_gpu(device) && driver_decides ? Fit::Unspecified : Fit::None;
}

std::string target_objection(const DeviceImage& image, const DeviceCapabilities& device) {
  const std::string& name = image.requirements.compile_target;
  if (image.target_spec == cpu_target_spec || name == cpu_target_spec) {
    return "it is for Intel's CPU runtime";
  }
  std::vector<std::string> names;
  if (!name.empty()) {
    const Target* target = target_named(name);
    names.push_back(printable(target != nullptr ? target->name : name));
  } else {
    for (const std::uint32_t version : image.built_for) {
      const Target* target = target_of_device(version, 0);
      add_once(names, target != nullptr ? target->name : dotted_ip_version(version));
    }
  }
  const bool is_unknown = is_intel_gpu(device) && architecture_of(device) == 0;
  return concat("it is for ", names.empty() ? "an Intel GPU" : join(names, " or "),
                is_unknown ? ", and the device's architecture is unknown" : "");
}

std::string format_objection(ImageFormat format, const DeviceCapabilities& device) {
  if (format == ImageFormat::Spirv && !device.builds_spirv) {
    return "it is SPIR-V, which the driver does not take";
  }
  if (format == ImageFormat::Source && !device.builds_source) {
    return "it is OpenCL C, which the driver does not take";
  }
  return {};
}

std::string feature_objection(const Requirements& needs, const DeviceCapabilities& device) {
  std::vector<std::string> missing;
  for (const std::uint32_t aspect : aspects_of(needs)) {
    if (const auto feature = feature_of(aspect, device); feature && !feature->is_present) {
      add_once(missing, feature->name);
    }
  }
  if (needs.bfloat16_library == Bfloat16Library::Native && !device.has_native_bfloat16) {
    missing.emplace_back("native bfloat16");
  }
  return missing.empty() ? "" : "it needs " + join(missing, " and ");
}

std::string sub_group_objection(const Requirements& needs, const DeviceCapabilities& device) {
  const std::vector<std::uint32_t>& sizes = device.sub_group_sizes;
  // An ESIMD image asks for 1, which no device lists.
  if (!needs.sub_group_size || needs.is_esimd ||
      std::find(sizes.begin(), sizes.end(), *needs.sub_group_size) != sizes.end()) {
    return {};
  }
  return concat("it needs sub-groups of ", *needs.sub_group_size, ", and the device has ",
                sizes.empty() ? "none" : join_numbers(sizes, ", "));
}

std::string work_group_objection(const Requirements& needs, const DeviceCapabilities& device) {
  if (!needs.work_group_size) {
    return {};
  }
  const auto& size = *needs.work_group_size;
  const auto objection = [&size](const std::string& limit) {
    return concat("it needs work-groups of ", join_numbers(size, "x"), ", and the device allows ",
                  limit);
  };
  // Dividing the limit cannot overflow, as multiplying the sizes could.
  if (device.max_work_group_size / size[0] / size[1] / size[2] == 0) {
    return objection(concat(device.max_work_group_size, " work-items"));
  }
  if (!std::equal(size.begin(), size.end(), device.max_work_item_sizes.begin(),
                  std::less_equal())) {
    return objection(join_numbers(device.max_work_item_sizes, "x"));
  }
  return {};
}

/// DPC++ adds aspects with every release, and works many of them out in its own runtime. To refuse
/// those would shut out images that run well, and to ignore them could prefer one that does not.
/// So such an image is the last resort, and then the driver has the last word.
std::string caveat_of(const Requirements& needs, const DeviceCapabilities& device) {
  std::vector<std::uint32_t> unknown = needs.aspects;
  std::erase_if(unknown, [&](std::uint32_t aspect) { return feature_of(aspect, device); });
  if (unknown.empty()) {
    return {};
  }
  return concat("it needs SYCL aspect ", join_numbers(unknown, " and "),
                ", which the device cannot be asked about");
}

/// Packs the criteria into the digits of a decimal number, the most important first.
int rank_of(const DeviceImage& image, Fit fit, bool has_caveat) {
  const ImageFormat format = image.code.format();
  const int work = format == ImageFormat::Native ? 0 : format == ImageFormat::Spirv ? 1 : 2;
  const bool is_fallback = image.requirements.bfloat16_library == Bfloat16Library::Fallback;
  return (has_caveat ? 1000 : 0) + work * 100 + static_cast<int>(fit) * 10 + (is_fallback ? 1 : 0);
}

} // namespace

Suitability suitability_of(const DeviceImage& image, const DeviceCapabilities& device) {
  const Requirements& needs = image.requirements;
  const Fit fit = fit_of(image, device);
  Suitability result{.objection = fit == Fit::None ? target_objection(image, device)
                                                   : format_objection(image.code.format(), device),
                     .caveat = caveat_of(needs, device)};
  for (const auto objection_of : {feature_objection, sub_group_objection, work_group_objection}) {
    if (result.objection.empty()) {
      result.objection = objection_of(needs, device);
    }
  }
  result.rank = rank_of(image, fit, !result.caveat.empty());
  return result;
}

} // namespace syclcache
