#include "precompile/inputs/forecast.hpp"

#include "config/units.hpp"
#include "image/spirv.hpp"
#include "key/headers.hpp"
#include "os/bytes.hpp"
#include "os/file.hpp"
#include "os/text.hpp"
#include "precompile/dpcpp/forecast.hpp"
#include "precompile/files/program_files.hpp"

#include <algorithm>
#include <set>
#include <system_error>

namespace syclcache {
namespace {

/// The largest modules of real libraries have tens of megabytes.
constexpr std::size_t max_input_size = std::size_t{1} << 30;

constexpr std::string_view accepted_inputs =
    "Give a DPC++ program or library, a folder, a SPIR-V module, or OpenCL C in a .cl file.";

/// What `icpx -fsycl` puts into an image when it is given no flag that bears on it.
constexpr std::string_view default_dpcpp_options =
    "-ftarget-register-alloc-mode=pvc:-ze-intel-enable-auto-large-GRF-mode";

std::string read_bytes(const std::string& path) {
  std::optional<std::string> bytes;
  try {
    bytes = os::read_file(path, max_input_size);
  } catch (const std::system_error& error) {
    throw InvalidValue(concat(error.what(), ". ", accepted_inputs));
  }
  if (!bytes || bytes->empty()) {
    throw InvalidValue(
        concat(bytes ? "it is empty. " : "there is no such file. ", accepted_inputs));
  }
  return std::move(*bytes);
}

Constants constants_for(std::string_view spirv, const ConstantTexts& texts,
                        std::set<std::uint32_t>& used_ids) {
  Constants constants;
  for (const auto& [id, declaration] : spirv_constants(spirv)) {
    if (const auto text = texts.find(id); text != texts.end()) {
      used_ids.insert(id);
      try {
        constants[id] = encode_constant(text->second, declaration);
      } catch (const InvalidValue& error) {
        throw InvalidValue(concat("for specialization constant ", id, ", ", error.what()));
      }
    }
  }
  return constants;
}

class InputForecaster {
public:
  InputForecaster(const InputOptions& options, std::span<const Destination> destinations,
                  const os::Environment& environment)
      : options_(options), destinations_(destinations), environment_(environment) {}

  void add(const std::string& path) {
    const FileKind kind = kind_of_file(path);
    const bool is_source = kind == FileKind::Other && path.ends_with(".cl");
    if (kind != FileKind::Spirv && !is_source) {
      add_dpcpp_program(path, kind);
      return;
    }
    try {
      add_module(path);
    } catch (const InvalidValue& error) {
      throw InvalidValue(concat("cannot precompile ", path, ": ", error.what()));
    } catch (const Untrackable& error) {
      throw InvalidValue(
          concat("cannot precompile ", path, ": ", error.what(), ". Compile it to SPIR-V first."));
    } catch (const FormatError& error) {
      throw InvalidValue(concat("cannot precompile ", path, ": it is cut short or damaged (",
                                error.what(), "). Make or copy it again."));
    }
  }

  Forecast finish() {
    for (const auto& [id, text] : options_.constants) {
      if (!used_ids_.contains(id)) {
        throw InvalidValue(concat("no input has a specialization constant with the id ", id,
                                  ". Give the id that the program sets."));
      }
    }
    if (!options_.options.empty() && !used_options_) {
      throw InvalidValue("--options applies to no input: a DPC++ program has its options in it. "
                         "To add to them, set SYCL_PROGRAM_APPEND_COMPILE_OPTIONS as for a run.");
    }
    return std::move(forecast_);
  }

private:
  void add_module(const std::string& path) {
    std::string bytes = read_bytes(path);
    const bool spirv = is_spirv(bytes);
    BuildRequest request{.options = options_.options};
    used_options_ = true;
    if (spirv) {
      request.constants =
          canonical_constants(bytes, constants_for(bytes, options_.constants, used_ids_));
      request.image = Image::owning(ImageFormat::Spirv, std::move(bytes));
    } else {
      if (std::ranges::count(destinations_, Api::OpenCl, &Destination::api) == 0) {
        throw InvalidValue("only OpenCL builds OpenCL C. Use --api opencl, or give SPIR-V.");
      }
      request.image = Image::owning(ImageFormat::Source, std::move(bytes));
      track_headers(request);
    }
    for (const Destination& destination : destinations_) {
      if (spirv && !destination.device.builds_spirv) {
        forecast_.omissions.push_back(
            {path, &destination, OmissionKind::NotNeeded, "the device does not build SPIR-V"});
      } else if (spirv || destination.api == Api::OpenCl) {
        forecast_.demands.push_back({path, &destination, request});
      }
    }
  }

  void add_dpcpp_program(const std::string& path, FileKind kind) {
    if (kind == FileKind::GpuBinary) {
      throw InvalidValue(
          concat("cannot precompile ", path, ": it is native code already. ", accepted_inputs));
    }
    ProgramFiles program = read_program(path, environment_);
    std::vector<FoundImage> images;
    for (ImageFile& file : program.files) {
      std::ranges::move(file.images, std::back_inserter(images));
    }
    // The options are put in only when the host program is linked.
    const bool lacks_options = kind == FileKind::Table || kind == FileKind::Properties;
    const bool guesses_options = lacks_options && options_.options.empty();
    for (FoundImage& image : lacks_options ? std::span(images) : std::span<FoundImage>()) {
      image.compile_options = guesses_options ? default_dpcpp_options : options_.options;
      used_options_ = true;
    }

    Forecast found = forecast_dpcpp(images, destinations_, environment_);
    for (Demand& demand : found.demands) {
      if (guesses_options && demand.guess.empty()) {
        demand.guess = "the program is linked with DPC++'s default options";
      }
      demand.program = path.substr(path.rfind('/') + 1);
      add_with_constants(demand);
      forecast_.demands.push_back(std::move(demand));
    }
    std::ranges::move(program.omissions, std::back_inserter(forecast_.omissions));
    std::ranges::move(found.omissions, std::back_inserter(forecast_.omissions));
  }

  /// Beside the build with the defaults, which an ordinary launch asks for.
  void add_with_constants(const Demand& plain) {
    if (options_.constants.empty()) {
      return;
    }
    Demand demand = plain;
    BuildRequest& request = demand.request;
    try {
      for (BuildRequest& part : request.image ? std::span(&request, 1) : request.inputs) {
        const std::string_view spirv = part.image->bytes();
        part.constants = constants_for(spirv, options_.constants, used_ids_);
        // The key of a link on Level Zero keeps those that equal their default.
        if (request.image || demand.destination->api != Api::LevelZero) {
          part.constants = canonical_constants(spirv, std::move(part.constants));
        }
      }
    } catch (const std::runtime_error& error) {
      throw InvalidValue(concat("cannot precompile ", demand.name, ": ", error.what()));
    }
    if (has_constants(request)) {
      forecast_.demands.push_back(std::move(demand));
    }
  }

  const InputOptions& options_;
  std::span<const Destination> destinations_;
  const os::Environment& environment_;
  Forecast forecast_;
  std::set<std::uint32_t> used_ids_;
  bool used_options_ = false;
};

} // namespace

Forecast forecast_inputs(std::span<const std::string> paths, const InputOptions& options,
                         std::span<const Destination> destinations,
                         const os::Environment& environment) {
  InputForecaster forecaster(options, destinations, environment);
  for (const std::string& path : paths) {
    forecaster.add(path);
  }
  return forecaster.finish();
}

} // namespace syclcache
