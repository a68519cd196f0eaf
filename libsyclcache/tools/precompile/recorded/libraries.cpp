#include "precompile/recorded/libraries.hpp"

#include "image/spirv.hpp"
#include "intel/options.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <set>

#include <unistd.h>

namespace syclcache {
namespace {

/// The real libraries have 4 and 7 KiB.
constexpr std::size_t max_bfloat16_library_size = std::size_t{1} << 20;

constexpr std::string_view how_to_find_libraries =
    "Put DPC++'s lib folder on LD_LIBRARY_PATH, or precompile the program's own file";

Bfloat16Library bfloat16_library_in(const Image& image) {
  const std::string_view bytes = image.bytes();
  try {
    if (image.format() != ImageFormat::Spirv || bytes.size() > max_bfloat16_library_size ||
        !spirv_kernel_names(bytes).empty() ||
        std::ranges::count(spirv_linkage(bytes).exports, "__devicelib_ConvertFToBF16INTEL") == 0) {
      return Bfloat16Library::No;
    }
  } catch (const FormatError&) {
    return Bfloat16Library::No;
  }
  return bytes.find("SPV_INTEL_bfloat16_conversion") != std::string_view::npos
             ? Bfloat16Library::Native
             : Bfloat16Library::Fallback;
}

bool is_of_a_device_library(std::string_view symbol) {
  return symbol.starts_with(device_library_prefix);
}

bool is_device_library(const BuildRequest& input) try {
  // The adapter for Level Zero may add this one option.
  std::vector<std::string> tokens = option_tokens(input.options);
  std::erase(tokens, option_spelling(BuildOption::LargeBuffers, Api::LevelZero));
  return tokens.empty() && spirv_kernel_names(input.image->bytes()).empty() &&
         std::ranges::any_of(spirv_linkage(input.image->bytes()).exports, is_of_a_device_library);
} catch (const FormatError&) {
  return false;
}

/// Returns the functions of device libraries that the request imports and does not have.
std::vector<std::string> missing_library_functions(const BuildRequest& request) try {
  std::set<std::string> imports;
  std::set<std::string> exports;
  for (const BuildRequest& module : request.image ? std::span(&request, 1) : request.inputs) {
    const Linkage linkage = spirv_linkage(module.image->bytes());
    std::ranges::copy_if(linkage.imports, std::inserter(imports, imports.end()),
                         is_of_a_device_library);
    exports.insert(linkage.exports.begin(), linkage.exports.end());
  }
  std::vector<std::string> missing;
  std::ranges::set_difference(imports, exports, std::back_inserter(missing));
  return missing;
} catch (const FormatError&) {
  return {};
}

/// Puts these inputs in the place of the request's first `count`. That may turn a build into a
/// link, or the reverse.
void replace_libraries(BuildRequest& request, std::size_t count, std::vector<BuildRequest> inputs,
                       Api api) {
  if (request.image) {
    request.operation = Operation::Compile;
    inputs.push_back(std::exchange(request, {.operation = Operation::Link}));
  } else {
    std::ranges::move(std::span(request.inputs).subspan(count), std::back_inserter(inputs));
  }
  if (inputs.size() == 1) {
    inputs.front().operation = Operation::Build;
    inputs.front().options += request.options.empty() ? "" : concat(' ', request.options);
    request = std::move(inputs.front());
    return;
  }
  request.inputs = std::move(inputs);
  if (api == Api::LevelZero) {
    key_joined_options(request);
  }
}

} // namespace

std::size_t count_device_libraries(const BuildRequest& request) {
  const auto image = std::ranges::find_if_not(request.inputs, is_device_library);
  return image != request.inputs.end() ? image - request.inputs.begin() : 0;
}

RecordLibraries::RecordLibraries(std::span<const RecordedBuild> records,
                                 const os::Environment& environment)
    : environment_(environment) {
  for (const RecordedBuild& record : records) {
    for (const BuildRequest& input : record.request.inputs) {
      const auto kind = input.image ? bfloat16_library_in(*input.image) : Bfloat16Library::No;
      if (kind != Bfloat16Library::No) {
        (kind == Bfloat16Library::Native ? recorded_native_ : recorded_fallback_) = input.image;
      }
    }
  }
}

std::vector<DpcppRuntime> RecordLibraries::runtimes_for(const RecordedBuild& record) {
  if (!installed_) {
    installed_.emplace();
    for (const std::string& folder : dpcpp_library_folders(environment_)) {
      const std::string path = concat(folder, "/libsycl.so");
      DpcppRuntime runtime = ::access(path.c_str(), F_OK) == 0 ? dpcpp_runtime_at(path)
                                                               : DpcppRuntime{.folder = folder};
      if (libraries_.bfloat16_library(Bfloat16Library::Fallback, runtime)) {
        installed_->push_back(std::move(runtime));
      }
    }
  }
  std::vector<DpcppRuntime> runtimes = *installed_;
  if (record.runtime && !record.runtime->folder.empty()) {
    runtimes.insert(runtimes.begin(), *record.runtime);
  }
  return runtimes;
}

/// Links what this runtime would. Returns false if the record's libraries are not its own.
bool RecordLibraries::relink(Translation& translation, const DpcppRuntime& runtime,
                             std::vector<std::string> missing, const Destination& destination) try {
  BuildRequest& request = translation.request;
  const std::span old = std::span(request.inputs).first(count_device_libraries(request));
  LibraryMask mask = libraries_.mask_for(std::move(missing), runtime);
  for (const BuildRequest& input : old) {
    const LibraryMask bit = libraries_.bit_of(*input.image, runtime);
    if (bit == 0) {
      return false;
    }
    mask |= bit;
  }
  std::vector<BuildRequest> inputs;
  for (const Image& library : libraries_.linked_for(mask, runtime, destination, environment_)) {
    inputs.push_back(dpcpp_compile_request({library}, destination.api, environment_));
    inputs.back().options = old.empty() ? inputs.back().options : old.front().options;
  }
  const auto digest_of = [](const BuildRequest& input) { return input.image->digest(); };
  if (!std::ranges::equal(old, inputs, {}, digest_of, digest_of)) {
    replace_libraries(request, old.size(), std::move(inputs), destination.api);
    translation.guesses.push_back(
        concat("the program links the device libraries of the DPC++ in ", runtime.folder));
  }
  return true;
} catch (const FormatError&) {
  return false;
}

/// A program carries both libraries of bfloat16 conversions, which are copies of two files of its
/// DPC++. Returns false if the wanted one cannot be found.
bool RecordLibraries::swap_bfloat16(Translation& translation, std::span<BuildRequest> inputs,
                                    const RecordedBuild& record, bool native) {
  const auto wanted = native ? Bfloat16Library::Native : Bfloat16Library::Fallback;
  const auto unwanted = native ? Bfloat16Library::Fallback : Bfloat16Library::Native;
  for (BuildRequest& input : inputs) {
    if (bfloat16_library_in(*input.image) != unwanted) {
      continue;
    }
    std::optional<Image> other;
    for (const DpcppRuntime& runtime : runtimes_for(record)) {
      if (!other && libraries_.bit_of(*input.image, runtime) != 0) {
        other = libraries_.bfloat16_library(wanted, runtime);
      }
    }
    input.image = other ? other : native ? recorded_native_ : recorded_fallback_;
    if (!input.image) {
      return false;
    }
    translation.guesses.push_back(
        concat("the program links DPC++'s ", native ? "native" : "fallback", " bfloat16 library"));
  }
  return true;
}

std::string RecordLibraries::adapt(Translation& translation, const RecordedBuild& record,
                                   const Destination& destination) {
  // On its own target the record shows best which libraries the runtime picks.
  const bool stays = record.is_for_device_of(destination);
  const BuildRequest& request = translation.request;
  // DPC++'s own cache does not record device libraries, and a CPU does without one of them.
  const bool may_lack_some = record.is_known_as_dpcpp || (record.target == nullptr && !stays);
  const std::string_view options = (request.image ? request : request.inputs.back()).options;
  const std::vector<std::string> missing =
      may_lack_some && takes_device_libraries(options, environment_)
          ? missing_library_functions(request)
          : std::vector<std::string>();
  const bool may_have_others =
      count_device_libraries(request) > 0 && (!stays || record.api != destination.api);
  const bool is_relinked =
      (may_have_others || !missing.empty()) &&
      std::ranges::any_of(runtimes_for(record), [&](const DpcppRuntime& runtime) {
        return relink(translation, runtime, missing, destination);
      });
  if (!is_relinked && !missing.empty() && !destination.device.is_intel_cpu_runtime) {
    return concat("it needs ", missing.front(), " from DPC++'s device libraries there. ",
                  how_to_find_libraries);
  }
  // Only programs of releases up to 2025.1 get bfloat16 from a library in front of the image.
  const DpcppRuntime runtime = record.runtime && record.runtime->release
                                   ? *record.runtime
                                   : DpcppRuntime{.release = DpcppRelease{2025, 1}};
  const std::span inputs(translation.request.inputs);
  const std::size_t in_front = count_device_libraries(request);
  const bool has_those_in_front = !may_have_others || is_relinked ||
                                  swap_bfloat16(translation, inputs.first(in_front), record,
                                                sees_native_bfloat16(runtime, destination));
  const bool has_programs_own =
      stays || swap_bfloat16(translation, inputs.subspan(in_front), record,
                             destination.device.has_native_bfloat16);
  if (!has_those_in_front || !has_programs_own) {
    return concat("it needs DPC++'s other bfloat16 library there. ", how_to_find_libraries);
  }
  return {};
}

} // namespace syclcache
