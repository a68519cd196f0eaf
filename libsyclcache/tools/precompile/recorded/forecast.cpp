#include "precompile/recorded/forecast.hpp"

#include "intel/code_settings.hpp"
#include "key/headers.hpp"
#include "os/text.hpp"
#include "precompile/recorded/bfloat16.hpp"
#include "precompile/recorded/header_stage.hpp"
#include "precompile/recorded/translation.hpp"

#include <algorithm>

namespace syclcache {
namespace {

class RecordForecaster {
public:
  RecordForecaster(Records records, const os::Environment& environment)
      : records_(std::move(records.builds)), environment_(environment),
        bfloat16_(records_, environment), forecast_{.omissions = std::move(records.omissions)} {}

  Forecast run(std::span<const Destination> destinations) {
    for (Record& record : records_) {
      try {
        restore_headers(record);
        for (const Destination& destination : destinations) {
          add(record, destination);
        }
      } catch (const Untrackable& error) {
        omit(record, nullptr, OmissionKind::Unpredictable, error.what());
      }
    }
    // Of equal demands the first is kept, and one record may know what another has to guess.
    std::ranges::stable_partition(forecast_.demands,
                                  [](const Demand& demand) { return demand.guess.empty(); });
    return std::move(forecast_);
  }

private:
  void omit(const Record& record, const Destination* destination, OmissionKind kind,
            std::string reason) {
    forecast_.omissions.push_back({record.name, destination, kind, std::move(reason)});
  }

  void restore_headers(Record& record) {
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
    if (!workspace_) {
      workspace_ = std::make_shared<const Workspace>();
    }
    stage_headers(record.request, *workspace_, concat(++staged_));
  }

  static std::string why_not_needed(const Record& record, const Destination& destination,
                                    bool from_dpcpp) {
    if (!from_dpcpp && record.api != destination.api) {
      return concat("the program uses ", name_of(record.api));
    }
    if (has_image_of(ImageFormat::Spirv, record.request) && !destination.device.builds_spirv) {
      return "the device does not build SPIR-V";
    }
    return {};
  }

  void add(const Record& record, const Destination& destination) {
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
    // On its own target the record is the better witness of what the runtime picks.
    const bool stays = record.target != nullptr && record.target == destination.target;
    if (from_dpcpp && !stays && !pick_bfloat16_library(translation, destination)) {
      return omit(record, &destination, OmissionKind::Unpredictable,
                  "it needs DPC++'s other bfloat16 library there. Put DPC++'s lib folder on "
                  "LD_LIBRARY_PATH, or precompile the program's own file");
    }
    std::ranges::copy(record.guesses, std::back_inserter(translation.guesses));
    for (const Field& setting : record.settings) {
      if (!is_drivers_own(setting.name) &&
          os::value_of(environment_, setting.name).value_or("") != setting.value) {
        translation.guesses.push_back(
            concat("the program no longer runs with ", setting.name, '=', setting.value));
      }
    }
    forecast_.demands.push_back({.name = record.name,
                                 .destination = &destination,
                                 .request = std::move(translation.request),
                                 .guess = join(translation.guesses, "; "),
                                 .workspace = workspace_,
                                 .program = record.program,
                                 .recorded_time = stays || record.device == destination.device.name
                                                      ? record.time
                                                      : std::nullopt});
  }

  /// False if the one that the destination needs is nowhere to be found.
  bool pick_bfloat16_library(Translation& translation, const Destination& destination) const {
    const bool native = destination.device.has_native_bfloat16;
    const auto unwanted = native ? Bfloat16Library::Fallback : Bfloat16Library::Native;
    for (BuildRequest& input : translation.request.inputs) {
      if (bfloat16_library_in(*input.image) == unwanted) {
        input.image = bfloat16_.counterpart_of(*input.image);
        if (!input.image) {
          return false;
        }
        translation.guesses.push_back(concat("the program links DPC++'s ",
                                             native ? "native" : "fallback", " bfloat16 library"));
      }
    }
    return true;
  }

  std::vector<Record> records_;
  const os::Environment& environment_;
  Bfloat16Libraries bfloat16_;
  Forecast forecast_;
  std::shared_ptr<const Workspace> workspace_;
  std::size_t staged_ = 0;
};

} // namespace

Forecast forecast_recorded(const std::string& root, std::span<const Destination> destinations,
                           const os::Environment& environment) {
  return RecordForecaster(read_records(root, environment), environment).run(destinations);
}

} // namespace syclcache
