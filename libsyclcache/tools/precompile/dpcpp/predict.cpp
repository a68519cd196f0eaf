#include "precompile/dpcpp/predict.hpp"

#include "image/spirv.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"
#include "precompile/dpcpp/image_index.hpp"
#include "precompile/dpcpp/options.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace syclcache {
namespace {

/// Dependencies lists the images that DPC++ links to a main image, which is one with kernels.
struct Dependencies {
  /// The positions are in ascending order, and leave out the main image.
  std::vector<std::size_t> images;
  /// If it is not empty, this says why the link cannot be put together.
  std::string obstacle;
  /// If it is not empty, this says where DPC++ might choose another image than the listed one.
  std::string ambiguity;
};

/// Resolves imported symbols and virtual functions for one destination.
class DependencyFinder {
public:
  /// Both arguments must outlive the finder.
  DependencyFinder(ImageIndex& index, std::span<const ImageUse> uses)
      : index_(index), uses_(uses) {}

  /// Throws FormatError if a payload that has to be compared cannot be read.
  Dependencies find(std::size_t main);

private:
  /// A Provider holds the first image that exports a symbol, and one with other code that does so
  /// too.
  struct Provider {
    std::optional<std::size_t> first;
    std::optional<std::size_t> duplicate;
  };

  const Provider& provider_of(std::string_view symbol);

  ImageIndex& index_;
  std::span<const ImageUse> uses_;
  std::unordered_map<std::string_view, Provider> providers_;
};

/// Real links have far fewer images. Without a bound, images that all need each other would take
/// quadratic time and memory.
constexpr std::size_t max_linked_images = 64;

const DependencyFinder::Provider& DependencyFinder::provider_of(std::string_view symbol) {
  if (const auto known = providers_.find(symbol); known != providers_.end()) {
    return known->second;
  }
  Provider provider;
  for (const std::size_t position : index_.exporters_of(symbol)) {
    if (!uses_[position].is_linkable) {
      continue;
    }
    // Every file that uses bfloat16 has its own copy of the library, and any of them will do.
    if (!provider.first) {
      provider.first = position;
    } else if (index_.code(position).digest() != index_.code(*provider.first).digest()) {
      provider.duplicate = position;
      break;
    }
  }
  return providers_[symbol] = provider;
}

Dependencies DependencyFinder::find(std::size_t main) {
  Dependencies result;
  std::vector<std::size_t> linked = {main};
  const auto add = [&](std::size_t position) {
    if (uses_[position].is_linkable &&
        std::find(linked.begin(), linked.end(), position) == linked.end()) {
      linked.push_back(position);
    }
    return linked.size() <= max_linked_images;
  };
  const auto too_many = [] {
    return Dependencies{.obstacle =
                            concat("it is linked with more than ", max_linked_images, " images")};
  };
  const auto name_at = [this](std::size_t position) { return index_[position].found->name; };

  // DPC++ follows the two kinds of need separately, each from the main image. The list grows as it
  // is walked.
  std::set<std::string_view> sets;
  for (std::size_t next = 0; next < linked.size();) {
    for (const std::string& set : index_[linked[next++]].virtual_sets) {
      const ImageIndex::Positions members = index_.members_of(set);
      if (sets.insert(set).second && !std::all_of(members.begin(), members.end(), add)) {
        return too_many();
      }
    }
  }
  const std::vector<std::size_t> by_virtual_functions = std::exchange(linked, {main});
  for (std::size_t next = 0; next < linked.size();) {
    for (const std::string_view symbol : index_[linked[next++]].imports) {
      const Provider& provider = provider_of(symbol);
      if (!provider.first) {
        return {.obstacle = concat("it needs ", symbol,
                                   ", which no SPIR-V image for this device exports. Give a "
                                   "folder that holds both it and the library that has it")};
      }
      if (provider.duplicate) {
        result.ambiguity = concat("both ", name_at(*provider.first), " and ",
                                  name_at(*provider.duplicate), " export ", symbol);
      }
      if (!add(*provider.first)) {
        return too_many();
      }
    }
  }
  if (!std::all_of(by_virtual_functions.begin(), by_virtual_functions.end(), add)) {
    return too_many();
  }
  result.images.assign(linked.begin() + 1, linked.end());
  std::sort(result.images.begin(), result.images.end());
  return result;
}

/// Returns why an image's part in a build depends on more than the files, or "" if it does not.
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

/// DpcppPredictor adds the builds and the omissions of one destination to a prediction.
class DpcppPredictor {
public:
  DpcppPredictor(ImageIndex& index, const Destination& destination,
                 const os::Environment& environment, Prediction& prediction)
      : index_(index), destination_(destination), environment_(environment),
        prediction_(prediction), uses_(choose_images(index, destination)), finder_(index, uses_),
        is_linked_(index.size()) {}

  void run() {
    for (std::size_t position = 0; position < index_.size(); ++position) {
      try {
        if (uses_[position].reason.empty()) {
          predict(position);
        }
      } catch (const FormatError& error) {
        omit(position, OmissionKind::Unpredictable, error.what());
      }
    }
    for (std::size_t position = 0; position < index_.size(); ++position) {
      if (const ImageUse& use = uses_[position]; !use.reason.empty() && !is_linked_[position]) {
        omit(position, use.kind, use.reason);
      }
    }
  }

  /// Adds only what concerns this image. Throws FormatError.
  void run_for(std::size_t position) {
    if (uses_[position].reason.empty()) {
      predict(position);
    }
  }

private:
  void omit(std::size_t position, OmissionKind kind, std::string reason) {
    const FoundImage& image = *index_[position].found;
    prediction_.omissions.push_back(
        {image.name, &destination_, kind, std::move(reason), image.entries});
  }

  /// The list of entries may be missing, and may name functions, so the code has the last word.
  bool has_kernels(std::size_t position) {
    const IndexedImage& entry = index_[position];
    const bool is_library = entry.outline.requirements.bfloat16_library != Bfloat16Library::No ||
                            (entry.kernels.empty() && !entry.found->entries.empty());
    return !is_library && !spirv_kernel_names(index_.code(position).bytes()).empty();
  }

  void predict(std::size_t main) {
    if (!has_kernels(main)) {
      uses_[main].reason = "it has no kernels, and is linked to none that are built";
      return;
    }
    const Dependencies dependencies = finder_.find(main);
    std::vector<std::size_t> inputs = {main};
    inputs.insert(inputs.end(), dependencies.images.begin(), dependencies.images.end());
    const DpcppOptions options = dpcpp_options(*index_[main].found, destination_, environment_);
    std::string obstacle =
        dependencies.obstacle.empty() ? obstacle_to(inputs, options) : dependencies.obstacle;
    if (!obstacle.empty()) {
      omit(main, OmissionKind::Unpredictable, std::move(obstacle));
      return;
    }
    add_builds(inputs, options, dependencies.ambiguity);
    if (std::any_of(inputs.begin(), inputs.end(),
                    [this](std::size_t input) { return index_[input].has_constants; })) {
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
      if (std::string reason = hidden_input_of(*index_[input].found, environment_);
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
      code.push_back(index_.code(input));
    }
    return is_link(inputs)
               ? dpcpp_link_request(code, options, destination_.api, environment_)
               : dpcpp_build_request(code.front(), options, destination_.api, environment_);
  }

  void add_builds(std::vector<std::size_t> inputs, const DpcppOptions& options,
                  const std::string& ambiguity) {
    const std::size_t main = inputs.front();
    const FoundImage& image = *index_[main].found;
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
      prediction_.builds.push_back(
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

  ImageIndex& index_;
  const Destination& destination_;
  const os::Environment& environment_;
  Prediction& prediction_;
  std::vector<ImageUse> uses_;
  DependencyFinder finder_;
  std::vector<bool> is_linked_;
};

} // namespace

struct DpcppForecast::State {
  State(std::span<const FoundImage> images, const Destination& destination,
        const os::Environment& environment)
      : index(images), run_for(std::bind_front(&DpcppPredictor::run_for,
                                               std::make_shared<DpcppPredictor>(
                                                   index, destination, environment, prediction))) {}

  ImageIndex index;
  Prediction prediction;
  std::function<void(std::size_t position)> run_for;
  std::multimap<std::uint64_t, std::size_t> by_size;
  std::unordered_multimap<std::string_view, std::size_t> by_kernel;
};

DpcppForecast::DpcppForecast(std::vector<FoundImage> images, const Destination& destination,
                             const os::Environment& environment)
    : images_(std::move(images)),
      state_(std::make_unique<State>(images_, destination, environment)) {
  for (std::size_t position = 0; position < images_.size(); ++position) {
    if (images_[position].kind == PayloadKind::Spirv) {
      state_->by_size.emplace(images_[position].size, position);
      for (const std::string_view kernel : state_->index[position].kernels) {
        state_->by_kernel.emplace(kernel, position);
      }
    }
  }
}

DpcppForecast::~DpcppForecast() = default;

std::optional<std::size_t> DpcppForecast::position_of(std::string_view description) try {
  const auto size = parse_unsigned(description.substr(description.rfind(' ') + 1));
  for (auto [next, end] = state_->by_size.equal_range(size.value_or(0)); next != end; ++next) {
    if (state_->index.code(next->second).description() == description) {
      return next->second;
    }
  }
  return std::nullopt;
} catch (const FormatError&) {
  return std::nullopt;
}

std::vector<std::size_t> DpcppForecast::positions_with(std::string_view kernel) const {
  std::vector<std::size_t> positions;
  for (auto [next, end] = state_->by_kernel.equal_range(kernel); next != end; ++next) {
    positions.push_back(next->second);
  }
  std::ranges::sort(positions);
  return positions;
}

std::vector<PredictedBuild> DpcppForecast::builds_for(std::size_t position) try {
  state_->prediction = {};
  state_->run_for(position);
  return std::move(state_->prediction.builds);
} catch (const FormatError&) {
  return {};
}

Prediction predict_dpcpp(std::span<const FoundImage> images,
                         std::span<const Destination> destinations,
                         const os::Environment& environment) {
  ImageIndex index(images);
  Prediction prediction;
  for (const Destination& destination : destinations) {
    DpcppPredictor(index, destination, environment, prediction).run();
  }
  for (const char* name : {"INTEL_ENABLE_OFFLOAD_ANNOTATIONS", "SYCL_USE_KERNEL_SPV"}) {
    if (environment.contains(name) && !images.empty()) {
      prediction.omissions.push_back(
          {name, nullptr, OmissionKind::Unpredictable,
           "it changes what DPC++ builds, and what is built here is for a run without it"});
    }
  }
  return prediction;
}

} // namespace syclcache
