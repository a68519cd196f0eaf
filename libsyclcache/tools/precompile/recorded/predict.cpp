#include "precompile/recorded/predict.hpp"

#include "image/spirv.hpp"
#include "intel/code_settings.hpp"
#include "intel/options.hpp"
#include "intel/quirks.hpp"
#include "key/request.hpp"
#include "os/bytes.hpp"
#include "os/environment.hpp"
#include "os/text.hpp"
#include "precompile/recorded/libraries.hpp"
#include "precompile/recorded/records.hpp"
#include "source/headers.hpp"
#include "worker/workspace.hpp"

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

namespace syclcache {
namespace {

using Tokens = std::vector<std::string>;

/// -ftarget-register-alloc-mode=pvc:MODE becomes one of these on PVC, the Data Center GPU Max.
constexpr std::string_view pvc_register_options[] = {
    option_spelling(BuildOption::AutomaticRegisters, Api::LevelZero),
    option_spelling(BuildOption::LargeRegisters, Api::LevelZero),
    option_spelling(BuildOption::SmallRegisters, Api::LevelZero)};

bool has_token(const Tokens& tokens, std::string_view token) {
  return std::ranges::find(tokens, token) != tokens.end();
}

bool gets_pvc_options(const Target* target) {
  return target != nullptr && is_pvc(*target);
}

class OptionTranslator {
public:
  OptionTranslator(const RecordedBuild& record, const Destination& destination)
      : record_(record), destination_(destination) {}

  /// Options that need no change are kept as they are, spaces and all.
  std::string translate(const std::string& options) {
    const Tokens before = option_tokens(options);
    Tokens tokens = before;
    move_register_option(tokens);
    if (record_.api != destination_.api) {
      respell(tokens);
    }
    // A space in front keeps the flags of a Level Zero link's inputs apart. The runtime has one
    // unless something, such as -g, comes before the register option.
    const bool has_space = options.empty() || options.starts_with(' ');
    return tokens == before ? options : concat(has_space ? " " : "", join(tokens, " "));
  }

  std::vector<std::string> take_guesses() { return std::move(guesses_); }

private:
  void guess(std::string text) {
    if (!has_token(guesses_, text)) {
      guesses_.push_back(std::move(text));
    }
  }

  /// Adds or removes PVC's register option, in front of which the compiler puts only -g.
  void move_register_option(Tokens& tokens) {
    const bool had_it = gets_pvc_options(record_.target);
    if (had_it == gets_pvc_options(destination_.target)) {
      return;
    }
    const auto place =
        tokens.begin() +
        (!tokens.empty() && tokens.front() == option_spelling(BuildOption::DebugInfo) ? 1 : 0);
    if (!had_it) {
      tokens.emplace(place, option_spelling(BuildOption::AutomaticRegisters, Api::LevelZero));
      guess("the program has DPC++'s default register option for PVC");
    } else if (place != tokens.end() && std::ranges::count(pvc_register_options, *place) > 0) {
      if (*place != option_spelling(BuildOption::AutomaticRegisters, Api::LevelZero)) {
        guess(concat(*place, " is meant for PVC alone"));
      }
      tokens.erase(place);
    }
  }

  void respell(Tokens& tokens) {
    constexpr std::string_view optimised = option_spelling(BuildOption::OptimisationLevel2);
    for (const BuildOption option : {BuildOption::Unoptimised, BuildOption::ExactDivision}) {
      std::ranges::replace(tokens, option_spelling(option, record_.api),
                           option_spelling(option, destination_.api));
    }
    if (destination_.api == Api::OpenCl) {
      // DPC++ gives OpenCL nothing in the place of these two.
      std::erase(tokens, optimised);
      std::erase(tokens, option_spelling(BuildOption::LargeBuffers, Api::LevelZero));
    } else if (!has_token(tokens, option_spelling(BuildOption::Unoptimised, Api::LevelZero)) &&
               !has_token(tokens, option_spelling(BuildOption::Esimd))) {
      tokens.emplace_back(optimised);
    }
    guess(concat("the program, which was seen on ", name_of(record_.api),
                 ", passes DPC++'s usual options to ", name_of(destination_.api)));
  }

  const RecordedBuild& record_;
  const Destination& destination_;
  std::vector<std::string> guesses_;
};

/// The hooks describe the same link differently: see backend/level_zero/descriptor.cpp.
void reshape_link(BuildRequest& link, Api api) {
  link.keyed_options.reset();
  link.base_options.clear();
  if (api == Api::OpenCl) {
    for (BuildRequest& input : link.inputs) {
      input.constants = canonical_constants(input.image->bytes(), std::move(input.constants));
    }
  } else if (link_is_a_build(api, link.inputs.size())) {
    BuildRequest only = std::move(link.inputs.front());
    only.operation = Operation::Build;
    link = std::move(only);
  }
}

bool has_dpcpp_kernel(const BuildRequest& request) {
  try {
    return std::ranges::any_of(spirv_kernel_names(request.image->bytes()), is_dpcpp_kernel_name);
  } catch (const FormatError&) {
    return false;
  }
}

class RecordPredictor {
public:
  RecordPredictor(RecordedBuilds records, const os::Environment& environment, std::string folder)
      : records_(std::move(records.builds)), environment_(environment), folder_(std::move(folder)),
        libraries_(records_, environment), prediction_{.omissions = std::move(records.omissions)} {}

  Prediction run(std::span<const Destination> destinations) {
    for (RecordedBuild& record : records_) {
      try {
        restore_headers(record);
        for (const Destination& destination : destinations) {
          add(record, destination);
        }
      } catch (const Untrackable& error) {
        omit(record, nullptr, OmissionKind::Unpredictable, error.what());
      }
    }
    // Of equal builds the first is kept, and one record may know what another has to guess.
    std::ranges::stable_partition(prediction_.builds,
                                  [](const PredictedBuild& build) { return build.guess.empty(); });
    return std::move(prediction_);
  }

private:
  void omit(const RecordedBuild& record, const Destination* destination, OmissionKind kind,
            std::string reason) {
    prediction_.omissions.push_back(
        {record.name, destination, kind, std::move(reason), record.kernels});
  }

  void restore_headers(RecordedBuild& record) {
    const auto has_headers = [](const BuildRequest& input) { return !input.headers.empty(); };
    if (std::ranges::any_of(record.request.inputs, has_headers)) {
      throw Untrackable("it links source that has headers");
    }
    const auto is_embedded = [](const Header& header) {
      return header.name.starts_with(embedded_header_prefix);
    };
    if (std::ranges::any_of(record.request.headers, is_embedded)) {
      throw Untrackable("it has headers that the program hands to the compiler itself");
    }
    if (!record.request.image || record.request.image->format() != ImageFormat::Source) {
      return;
    }
    record.request.working_folder = folder_;
    if (!folder_.empty() && headers_are_unchanged(record.request)) {
      return;
    }
    if (!workspace_) {
      workspace_ = std::make_shared<const Workspace>();
    }
    stage_headers(record.request, *workspace_, concat(++staged_));
  }

  static std::string why_not_needed(const RecordedBuild& record, const Destination& destination,
                                    bool from_dpcpp) {
    if (!from_dpcpp && record.api != destination.api) {
      return concat("the program uses ", name_of(record.api));
    }
    if (has_image_of(ImageFormat::Spirv, record.request) && !destination.device.builds_spirv) {
      return "the device does not build SPIR-V";
    }
    return {};
  }

  void add(const RecordedBuild& record, const Destination& destination) {
    const bool from_dpcpp = record.is_known_as_dpcpp || is_from_dpcpp(record.request);
    if (std::string why = why_not_needed(record, destination, from_dpcpp); !why.empty()) {
      return omit(record, &destination, OmissionKind::NotNeeded, std::move(why));
    }
    if (has_image_of(ImageFormat::Native, record.request)) {
      return omit(record, &destination, OmissionKind::Unpredictable,
                  "it was made from a native binary, which is for one device and driver");
    }
    Translation translation =
        from_dpcpp ? translate_dpcpp_record(record, destination) : Translation{record.request};
    if (std::string why = from_dpcpp ? libraries_.adapt(translation, record, destination) : "";
        !why.empty()) {
      return omit(record, &destination, OmissionKind::Unpredictable, std::move(why));
    }
    const bool stays = record.is_for_device_of(destination);
    if (!stays && has_image_of(ImageFormat::Source, record.request)) {
      translation.guesses.emplace_back(
          "the program passes the same source and options as on another device. If it generates "
          "them for each, as OpenVINO does, run it once there");
    }
    std::ranges::copy(record.guesses, std::back_inserter(translation.guesses));
    for (const Field& setting : record.settings) {
      if (!is_drivers_own(setting.name) &&
          os::value_of(environment_, setting.name).value_or("") != setting.value) {
        translation.guesses.push_back(
            concat("the program no longer runs with ", setting.name, '=', setting.value));
      }
    }
    prediction_.builds.push_back({.name = record.name,
                                  .destination = &destination,
                                  .request = std::move(translation.request),
                                  .guess = join(translation.guesses, "; "),
                                  .workspace = workspace_,
                                  .program = record.program,
                                  .recorded_time = stays ? record.time : std::nullopt,
                                  .is_recorded = true,
                                  .kernels = record.kernels});
  }

  std::vector<RecordedBuild> records_;
  const os::Environment& environment_;
  std::string folder_;
  RecordLibraries libraries_;
  Prediction prediction_;
  std::shared_ptr<const Workspace> workspace_;
  std::size_t staged_ = 0;
};

} // namespace

bool is_from_dpcpp(const BuildRequest& request) {
  const auto is_spirv_image = [](const BuildRequest& part) {
    return part.image && part.image->format() == ImageFormat::Spirv;
  };
  const auto parts = request.operation == Operation::Link
                         ? std::span<const BuildRequest>(request.inputs)
                         : std::span<const BuildRequest>(&request, 1);
  return std::ranges::all_of(parts, is_spirv_image) && std::ranges::any_of(parts, has_dpcpp_kernel);
}

Translation translate_dpcpp_record(const RecordedBuild& record, const Destination& destination) {
  OptionTranslator translator(record, destination);
  BuildRequest request = record.request;
  if (request.operation != Operation::Link) {
    request.options = translator.translate(request.options);
  } else {
    // The runtime gives its device libraries none of the image's options.
    const std::size_t libraries = count_device_libraries(request);
    for (std::size_t index = 0; index < request.inputs.size(); ++index) {
      std::string& options = request.inputs[index].options;
      options = index >= libraries              ? translator.translate(options)
                : record.api == destination.api ? options
                                                : "";
    }
    if (record.api != destination.api) {
      reshape_link(request, destination.api);
    }
    if (destination.api == Api::LevelZero) {
      key_joined_options(request);
    }
  }
  return {std::move(request), translator.take_guesses()};
}

Prediction predict_recorded(RecordedBuilds records, std::span<const Destination> destinations,
                            const os::Environment& environment, const std::string& working_folder) {
  return RecordPredictor(std::move(records), environment, working_folder).run(destinations);
}

} // namespace syclcache
