#include "precompile/dpcpp/predict.hpp"

#include "admin/part_names.hpp"
#include "image/spirv.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"
#include "precompile/dpcpp/dependencies.hpp"
#include "precompile/dpcpp/device_libraries.hpp"
#include "precompile/dpcpp/image_index.hpp"
#include "precompile/dpcpp/options.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <utility>

namespace syclcache {
namespace {

/// The rules here were checked against the runtimes from the first of these to the second.
constexpr DpcppRelease oldest_known_release{2024, 2};
constexpr DpcppRelease latest_known_release{2025, 3};

/// Only the releases of 2025 have this version in the name of their runtime.
constexpr std::string_view known_runtime_suffix = ".so.8";

std::string name_of_release(DpcppRelease release) {
  return concat(release.year, '.', release.update);
}

/// Returns how to refer to a runtime whose rules are not known, or "" for any other.
std::string unknown_dpcpp_in(const DpcppRuntime& runtime) {
  if (runtime.release) {
    const bool is_known =
        *runtime.release >= oldest_known_release && *runtime.release <= latest_known_release;
    return is_known ? "" : concat("DPC++ ", name_of_release(*runtime.release));
  }
  if (!runtime.folder.empty()) {
    return concat("the DPC++ in ", runtime.folder, ", which does not tell its release");
  }
  return runtime.needed_name.empty() || runtime.needed_name.ends_with(known_runtime_suffix)
             ? ""
             : concat("the DPC++ of ", runtime.needed_name);
}

void note_unknown_runtimes(std::span<const FoundImage> images, Prediction& prediction) {
  std::set<const DpcppRuntime*> seen{nullptr};
  for (const FoundImage& image : images) {
    // Code without properties is not DPC++'s.
    const bool is_new = !image.properties.empty() && seen.insert(image.runtime.get()).second;
    if (const std::string dpcpp = is_new ? unknown_dpcpp_in(*image.runtime) : ""; !dpcpp.empty()) {
      prediction.omissions.push_back(
          {image.file, nullptr, OmissionKind::Unpredictable,
           concat("whatever is built differently by ", dpcpp, ". Only the rules of DPC++ ",
                  name_of_release(oldest_known_release), " to ",
                  name_of_release(latest_known_release),
                  " are known, and were used. If the program still compiles, run it once and use "
                  "--used")});
    }
  }
}

bool is_for_a_sanitizer(const FoundImage& image) {
  return std::ranges::any_of(std::array{"sanUsed", "asanUsed"}, [&](const char* name) {
    return find_property(image.properties, "SYCL/misc properties", name) != nullptr;
  });
}

} // namespace

/// A BuildPlan says how the runtime makes a program of a main image.
struct BuildPlan {
  /// These are positions of images. The main image comes first.
  std::vector<std::size_t> inputs;
  /// These are the main image's options.
  DpcppOptions options;
  /// The runtime's device libraries come in front of the images.
  std::vector<Image> libraries;
  /// This is true if the program itself links the bundles of SYCLBIN files. Each image then has its
  /// own options, and the main image has no fixed place.
  bool links_bundles = false;
  /// These say what had to be assumed.
  std::vector<std::string> guesses;
};

/// DpcppPredictor adds the builds and the omissions of one destination to a prediction.
class DpcppPredictor {
public:
  DpcppPredictor(ImageIndex& index, const Destination& destination,
                 const os::Environment& environment, Prediction& prediction)
      : index_(index), destination_(destination), environment_(environment),
        prediction_(prediction), uses_(choose_images(index, destination)), finder_(index, uses_),
        is_covered_(index.size()) {}

  void run() {
    for (std::size_t position = 0; position < index_.size(); ++position) {
      try {
        run_for(position);
      } catch (const FormatError& error) {
        uses_[position].reason.clear();
        omit(position, OmissionKind::Unpredictable, error.what());
      }
    }
    for (std::size_t position = 0; position < index_.size(); ++position) {
      if (const ImageUse& use = uses_[position]; !use.reason.empty() && !is_covered_[position]) {
        omit(position, use.kind, use.reason);
      }
    }
  }

  /// Adds only what concerns this image. Throws FormatError.
  void run_for(std::size_t position) {
    if (uses_[position].is_loaded_binary) {
      predict_recompilation(position);
    } else if (uses_[position].reason.empty()) {
      predict(position);
    }
  }

  bool is_built(std::size_t position) const { return uses_[position].reason.empty(); }
  bool is_loaded_binary(std::size_t position) const { return uses_[position].is_loaded_binary; }

private:
  void omit(std::size_t position, OmissionKind kind, std::string reason) {
    const IndexedImage& entry = index_[position];
    prediction_.omissions.push_back({entry.found->name,
                                     &destination_,
                                     kind,
                                     std::move(reason),
                                     {entry.kernels.begin(), entry.kernels.end()}});
  }

  /// The list of entries may be missing, and may name functions, so the code has the last word.
  bool has_kernels(std::size_t position) {
    const IndexedImage& entry = index_[position];
    const bool is_library = entry.outline.requirements.bfloat16_library != Bfloat16Library::No ||
                            (entry.kernels.empty() && !entry.found->entries.empty());
    return !is_library && !spirv_kernel_names(index_.code(position).bytes()).empty();
  }

  DpcppOptions options_of(std::size_t position) const {
    return dpcpp_options(*index_[position].found, destination_, environment_);
  }

  void predict_recompilation(std::size_t position) {
    const IndexedImage& entry = index_[position];
    const BuildRequest load = dpcpp_build_request(entry.outline.code, options_of(position),
                                                  destination_.api, environment_);
    std::optional<Recompilation> compile =
        index_.recompilation(position, gpu_driver_of(destination_), load.options);
    if (!compile) {
      return;
    }
    is_covered_[position] = true;
    if (!compile->why_unknown.empty()) {
      omit(position, OmissionKind::Unpredictable, std::move(compile->why_unknown));
    } else if (!entry.imports.empty()) {
      omit(position, OmissionKind::Unpredictable,
           "it is a GPU binary that is linked at run time, and the driver compiles it again");
    } else {
      prediction_.builds.push_back({.name = entry.found->name,
                                    .destination = &destination_,
                                    .request = std::move(compile->request),
                                    .properties = entry.found->properties});
    }
  }

  /// A program has to link a bundle of objects, and one that imports something. The runtime then
  /// links each image that has specialization constants by itself, and all others together.
  bool is_in_linked_bundle(const IndexedImage& entry) {
    if (!entry.bundle_state || entry.bundle_state == BundleState::Executable) {
      return false;
    }
    const auto [place, is_new] = linked_bundles_.try_emplace(entry.found->file);
    if (is_new) {
      place->second = entry.bundle_state == BundleState::Object ||
                      std::ranges::any_of(index_.images_of(entry.found->file), [this](auto other) {
                        return !index_[other].imports.empty();
                      });
    }
    return place->second;
  }

  void predict(std::size_t main) {
    if (!has_kernels(main)) {
      uses_[main].reason = "it has no kernels, and is linked to none that are built";
      return;
    }
    const IndexedImage& entry = index_[main];
    BuildPlan plan{
        .inputs = {main}, .options = options_of(main), .links_bundles = is_in_linked_bundle(entry)};
    Dependencies dependencies;
    if (!entry.bundle_state) {
      dependencies = finder_.find(main);
    } else if (!plan.links_bundles && !entry.imports.empty()) {
      dependencies.obstacle = concat("it imports ", entry.imports.front(),
                                     ", and an executable bundle is linked to nothing");
    } else if (plan.links_bundles && !entry.has_constants) {
      const auto [known, is_new] = bundle_obstacles_.try_emplace(entry.found->file);
      if (is_new) {
        dependencies = finder_.find_in_bundles(main);
        known->second = dependencies.obstacle;
      } else if (known->second.empty()) {
        // The file's link has been added for an earlier image.
        return;
      }
      dependencies.obstacle = known->second;
    }
    plan.inputs.insert(plan.inputs.end(), dependencies.images.begin(), dependencies.images.end());
    std::string obstacle = dependencies.obstacle.empty() ? complete(plan) : dependencies.obstacle;
    if (!obstacle.empty()) {
      omit(main, OmissionKind::Unpredictable, std::move(obstacle));
      return;
    }
    add_builds(plan, dependencies.ambiguity);
    if (std::ranges::any_of(plan.inputs,
                            [this](std::size_t input) { return index_[input].has_constants; })) {
      omit(main, OmissionKind::Unpredictable,
           "the program may set its specialization constants to other values. For those, "
           "run it once and use --from-cache");
    }
  }

  bool is_link(const BuildPlan& plan) const {
    return plan.inputs.size() > 1 || !plan.libraries.empty() || plan.links_bundles ||
           os::value_of(environment_, "SYCL_FORCE_LINK").value_or("").starts_with('1');
  }

  /// Adds the device libraries. Returns why the build cannot be predicted, or "" if it can.
  std::string complete(BuildPlan& plan) {
    LibraryMask mask = 0;
    for (const std::size_t input : plan.inputs) {
      if (is_for_a_sanitizer(*index_[input].found)) {
        return "it was compiled for a sanitizer, which takes part in its build";
      }
      mask |= library_mask_of(index_[input].found->properties);
    }
    if (mask != 0 && !plan.links_bundles &&
        takes_device_libraries(plan.options.compile, environment_)) {
      const auto& found = index_[plan.inputs.front()].found->runtime;
      const DpcppRuntime runtime = found ? *found : DpcppRuntime();
      plan.libraries = libraries_.linked_for(mask, runtime, destination_, environment_);
      if (runtime.is_guess && !plan.libraries.empty()) {
        plan.guesses.push_back(concat("the program runs with the DPC++ in ", runtime.folder));
      }
    }
    if (destination_.api == Api::LevelZero && is_link(plan) && !plan.options.link.empty()) {
      return "it is linked with options, which DPC++ refuses to do on Level Zero";
    }
    return {};
  }

  BuildRequest request_for(const BuildPlan& plan, std::span<const std::size_t> order) {
    if (!is_link(plan)) {
      return dpcpp_build_request(index_.code(order.front()), plan.options, destination_.api,
                                 environment_);
    }
    std::vector<DpcppModule> modules;
    modules.reserve(plan.libraries.size() + order.size());
    for (const Image& library : plan.libraries) {
      modules.push_back({library});
    }
    for (const std::size_t input : order) {
      modules.push_back(
          {index_.code(input), (plan.links_bundles ? options_of(input) : plan.options).compile});
    }
    return dpcpp_link_request(modules, plan.options.link, destination_.api, environment_);
  }

  void add_builds(const BuildPlan& plan, const std::string& ambiguity) {
    const std::size_t main = plan.inputs.front();
    const FoundImage& image = *index_[main].found;
    std::vector<std::size_t> order = plan.inputs;
    const std::span unordered = std::span(order).subspan(plan.links_bundles ? 0 : 1);
    std::ranges::sort(unordered);
    std::vector<std::string> doubts;
    if (!ambiguity.empty()) {
      doubts.push_back(concat(ambiguity, ", and only the first is linked"));
    }
    if (unordered.size() > max_permuted_images) {
      doubts.push_back(concat("DPC++ links ", unordered.size(), " images",
                              plan.links_bundles ? "" : " to it",
                              " in no fixed order, and only one order is built"));
    }
    std::vector<std::string> guesses = plan.guesses;
    guesses.insert(guesses.end(), doubts.begin(), doubts.end());
    const bool is_permuted = unordered.size() > 1 && unordered.size() <= max_permuted_images;
    std::size_t number = 0;
    do {
      prediction_.builds.push_back(
          {.name = is_permuted ? concat(image.name, " (link order ", ++number, ')') : image.name,
           .destination = &destination_,
           .request = request_for(plan, order),
           .properties = image.properties,
           .guess = join(guesses, "; ")});
    } while (is_permuted && std::ranges::next_permutation(unordered).found);
    for (std::string& doubt : doubts) {
      omit(main, OmissionKind::Unpredictable, std::move(doubt));
    }
    for (const std::size_t input : order) {
      is_covered_[input] = true;
    }
  }

  ImageIndex& index_;
  const Destination& destination_;
  const os::Environment& environment_;
  Prediction& prediction_;
  std::vector<ImageUse> uses_;
  DependencyFinder finder_;
  DeviceLibraries libraries_;
  /// This is true for each image that is in a build, or has been reported with another reason.
  std::vector<bool> is_covered_;
  /// This says for each SYCLBIN file whether the program has to link it.
  std::unordered_map<std::string_view, bool> linked_bundles_;
  /// This says for each SYCLBIN file that has been seen why its link cannot be put together, or
  /// holds "" if it can.
  std::unordered_map<std::string_view, std::string> bundle_obstacles_;
};

struct DpcppForecast::State {
  State(std::span<const FoundImage> images, const Destination& place,
        const os::Environment& environment)
      : destination(place), index(images), predictor(index, place, environment, prediction) {}

  const Destination& destination;
  ImageIndex index;
  Prediction prediction;
  DpcppPredictor predictor;
  std::multimap<std::uint64_t, std::size_t> by_size;
  std::unordered_multimap<std::string_view, std::size_t> by_kernel;
  /// A GPU binary has to be read to learn what SPIR-V it has, which moves it from the first of
  /// these to the second.
  std::deque<std::size_t> unread_binaries;
  std::map<std::string, std::size_t, std::less<>> by_recompiled_code;
};

DpcppForecast::DpcppForecast(std::vector<FoundImage> images, const Destination& destination,
                             const os::Environment& environment)
    : images_(std::move(images)),
      state_(std::make_unique<State>(images_, destination, environment)) {
  for (std::size_t position = 0; position < images_.size(); ++position) {
    if (images_[position].kind == PayloadKind::Spirv) {
      state_->by_size.emplace(images_[position].size, position);
    } else if (state_->predictor.is_loaded_binary(position)) {
      state_->unread_binaries.push_back(position);
    } else {
      continue;
    }
    for (const std::string_view kernel : state_->index[position].kernels) {
      state_->by_kernel.emplace(kernel, position);
    }
  }
}

DpcppForecast::~DpcppForecast() = default;

std::optional<std::size_t> DpcppForecast::position_of(std::string_view description) try {
  if (!description.starts_with(name_of(ImageFormat::Spirv))) {
    return std::nullopt;
  }
  auto& known = state_->by_recompiled_code;
  const auto size = parse_unsigned(description.substr(description.rfind(' ') + 1));
  std::optional<std::size_t> replaced;
  for (auto [next, end] = state_->by_size.equal_range(size.value_or(0)); next != end; ++next) {
    if (state_->index.code(next->second).description() == description) {
      if (state_->predictor.is_built(next->second)) {
        return next->second;
      }
      // The binary that takes its place may have the same SPIR-V inside.
      replaced = replaced.value_or(next->second);
    }
  }
  while (!known.contains(description) && !state_->unread_binaries.empty()) {
    const std::size_t position = state_->unread_binaries.front();
    state_->unread_binaries.pop_front();
    known.emplace(state_->index.recompiled_code(position, gpu_driver_of(state_->destination)),
                  position);
  }
  const auto found = known.find(description);
  return found != known.end() ? found->second : replaced;
} catch (const FormatError&) {
  return std::nullopt;
}

std::optional<std::size_t> DpcppForecast::main_position_in(const Fields& key) {
  for (const std::string_view image : admin::images_of(key)) {
    if (const auto position = position_of(image);
        position && !state_->index[*position].kernels.empty()) {
      return position;
    }
  }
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
  state_->predictor.run_for(position);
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
  note_unknown_runtimes(images, prediction);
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
