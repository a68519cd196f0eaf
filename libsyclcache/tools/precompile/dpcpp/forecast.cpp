#include "precompile/dpcpp/forecast.hpp"

#include "image/spirv.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"
#include "precompile/dpcpp/links.hpp"
#include "precompile/dpcpp/options.hpp"

#include <algorithm>

namespace syclcache {
namespace {

/// Why an image's part in a build depends on more than the files; or empty.
std::string hidden_input_of(const FoundImage& image, const os::Environment& environment) {
  for (const std::string_view name : {"sanUsed", "asanUsed"}) {
    if (find_property(image.properties, "SYCL/misc properties", name) != nullptr) {
      return "it was compiled for a sanitizer, which takes part in its build";
    }
  }
  const property* mask =
      find_property(image.properties, "SYCL/devicelib req mask", "DeviceLibReqMask");
  if (mask != nullptr &&
      numbers_in(*mask, sizeof(std::uint32_t)) != std::vector<std::uint64_t>{0} &&
      !environment.contains("SYCL_DEVICELIB_NO_FALLBACK")) {
    return "it has a DeviceLibReqMask, so it is linked with libraries from DPC++'s installation";
  }
  return {};
}

/// The forecast for one destination.
class Forecaster {
public:
  Forecaster(Catalogue& catalogue, const Destination& destination,
             const os::Environment& environment, Forecast& forecast)
      : catalogue_(catalogue), destination_(destination), environment_(environment),
        forecast_(forecast), uses_(choose_images(catalogue, destination)),
        finder_(catalogue, uses_), is_linked_(catalogue.size()) {}

  void run() {
    for (std::size_t position = 0; position < catalogue_.size(); ++position) {
      try {
        if (uses_[position].reason.empty()) {
          foresee(position);
        }
      } catch (const FormatError& error) {
        omit(position, OmissionKind::Unpredictable, error.what());
      }
    }
    for (std::size_t position = 0; position < catalogue_.size(); ++position) {
      if (const ImageUse& use = uses_[position]; !use.reason.empty() && !is_linked_[position]) {
        omit(position, use.kind, use.reason);
      }
    }
  }

private:
  void omit(std::size_t position, OmissionKind kind, std::string reason) {
    forecast_.omissions.push_back(
        {catalogue_[position].found->name, &destination_, kind, std::move(reason)});
  }

  /// The list of entries may be missing, and may name functions, so the code has the last word.
  bool has_kernels(std::size_t position) {
    const CatalogueEntry& entry = catalogue_[position];
    const bool is_library = entry.outline.requirements.bfloat16_library != Bfloat16Library::No ||
                            (entry.kernels.empty() && !entry.found->entries.empty());
    return !is_library && !spirv_kernel_names(catalogue_.code(position).bytes()).empty();
  }

  void foresee(std::size_t main) {
    if (!has_kernels(main)) {
      uses_[main].reason = "it has no kernels, and is linked to none that are built";
      return;
    }
    const Dependencies dependencies = finder_.find(main);
    std::vector<std::size_t> inputs = {main};
    inputs.insert(inputs.end(), dependencies.images.begin(), dependencies.images.end());
    const DpcppOptions options = dpcpp_options(*catalogue_[main].found, destination_, environment_);
    std::string obstacle =
        dependencies.obstacle.empty() ? obstacle_to(inputs, options) : dependencies.obstacle;
    if (!obstacle.empty()) {
      omit(main, OmissionKind::Unpredictable, std::move(obstacle));
      return;
    }
    demand(inputs, options, dependencies.ambiguity);
    if (std::any_of(inputs.begin(), inputs.end(),
                    [this](std::size_t input) { return catalogue_[input].has_constants; })) {
      omit(main, OmissionKind::Unpredictable,
           "the program may set its specialization constants to other values. For those, "
           "run it once and use --from-cache");
    }
  }

  bool is_link(std::span<const std::size_t> inputs) const {
    return inputs.size() > 1 ||
           os::value_of(environment_, "SYCL_FORCE_LINK").value_or("").starts_with('1');
  }

  std::string obstacle_to(std::span<const std::size_t> inputs, const DpcppOptions& options) const {
    for (const std::size_t input : inputs) {
      if (std::string reason = hidden_input_of(*catalogue_[input].found, environment_);
          !reason.empty()) {
        return reason;
      }
    }
    if (destination_.api == Api::LevelZero && is_link(inputs) && !options.link.empty()) {
      return "it is linked with options, which DPC++ refuses to do on Level Zero";
    }
    return {};
  }

  BuildRequest request_for(std::span<const std::size_t> inputs, const DpcppOptions& options) {
    std::vector<Image> code;
    for (const std::size_t input : inputs) {
      code.push_back(catalogue_.code(input));
    }
    return is_link(inputs)
               ? dpcpp_link_request(code, options, destination_.api, environment_)
               : dpcpp_build_request(code.front(), options, destination_.api, environment_);
  }

  void demand(std::vector<std::size_t> inputs, const DpcppOptions& options,
              const std::string& ambiguity) {
    const std::size_t main = inputs.front();
    const FoundImage& image = *catalogue_[main].found;
    const std::size_t others = inputs.size() - 1;
    std::vector<std::string> doubts;
    if (!ambiguity.empty()) {
      doubts.push_back(concat(ambiguity, ", and only the first is linked"));
    }
    if (others > max_permuted_images) {
      doubts.push_back(concat("DPC++ links ", others,
                              " images to it in no fixed order, and only one order is built"));
    }
    const bool is_permuted = others > 1 && others <= max_permuted_images;
    std::size_t order = 0;
    do {
      forecast_.demands.push_back(
          {.name = is_permuted ? concat(image.name, " (link order ", ++order, ')') : image.name,
           .destination = &destination_,
           .request = request_for(inputs, options),
           .properties = image.properties,
           .guess = join(doubts, "; ")});
    } while (is_permuted && std::next_permutation(inputs.begin() + 1, inputs.end()));
    for (std::string& doubt : doubts) {
      omit(main, OmissionKind::Unpredictable, std::move(doubt));
    }
    for (const std::size_t input : inputs) {
      is_linked_[input] = true;
    }
  }

  Catalogue& catalogue_;
  const Destination& destination_;
  const os::Environment& environment_;
  Forecast& forecast_;
  std::vector<ImageUse> uses_;
  DependencyFinder finder_;
  std::vector<bool> is_linked_;
};

} // namespace

Forecast forecast_dpcpp(std::span<const FoundImage> images,
                        std::span<const Destination> destinations,
                        const os::Environment& environment) {
  Catalogue catalogue(images);
  Forecast forecast;
  for (const Destination& destination : destinations) {
    Forecaster(catalogue, destination, environment, forecast).run();
  }
  for (const char* name : {"INTEL_ENABLE_OFFLOAD_ANNOTATIONS", "SYCL_USE_KERNEL_SPV"}) {
    if (environment.contains(name) && !images.empty()) {
      forecast.omissions.push_back(
          {name, nullptr, OmissionKind::Unpredictable,
           "it changes what DPC++ builds, and what is built here is for a run without it"});
    }
  }
  return forecast;
}

} // namespace syclcache
