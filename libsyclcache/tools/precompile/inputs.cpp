#include "precompile/inputs.hpp"

#include "config/units.hpp"
#include "image/spirv.hpp"
#include "intel/options.hpp"
#include "intel/zebin.hpp"
#include "os/bytes.hpp"
#include "os/file.hpp"
#include "os/text.hpp"
#include "precompile/dpcpp/predict.hpp"
#include "precompile/files/program_files.hpp"
#include "source/headers.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <set>
#include <system_error>

namespace syclcache {
namespace {

using Bits = std::optional<std::uint64_t>;

std::uint64_t all_ones(std::size_t size) {
  return UINT64_MAX >> (64 - 8 * size);
}

Bits bool_bits(std::string_view text) {
  if (text == "true" || text == "1") {
    return 1;
  }
  return text == "false" || text == "0" ? Bits(0) : std::nullopt;
}

/// SPIR-V for kernels does not say whether an integer is signed, so both ranges are accepted.
Bits integer_bits(std::string_view text, std::size_t size) {
  if (!text.starts_with('-')) {
    return parse_unsigned(text);
  }
  const Bits magnitude = parse_unsigned(text.substr(1));
  if (!magnitude || *magnitude > all_ones(size) / 2 + 1) {
    return std::nullopt;
  }
  return (0 - *magnitude) & all_ones(size);
}

template <class Float, class Unsigned>
Bits float_bits(std::string_view text) {
  Float value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool whole = error == std::errc() && end == text.data() + text.size();
  return whole ? Bits(std::bit_cast<Unsigned>(value)) : std::nullopt;
}

Bits bits_of(std::string_view text, const ConstantDeclaration& declaration) {
  if (declaration.kind == ScalarKind::Bool) {
    return bool_bits(text);
  }
  if (text.starts_with("0x")) {
    return parse_unsigned(text.substr(2), 16);
  }
  if (declaration.kind == ScalarKind::Integer) {
    return integer_bits(text, declaration.size);
  }
  if (declaration.size == sizeof(float)) {
    return float_bits<float, std::uint32_t>(text);
  }
  return declaration.size == sizeof(double) ? float_bits<double, std::uint64_t>(text)
                                            : std::nullopt;
}

std::string what_is_accepted(const ConstantDeclaration& declaration) {
  if (declaration.kind == ScalarKind::Bool) {
    return "a bool. Write true or false.";
  }
  const bool integer = declaration.kind == ScalarKind::Integer;
  const bool has_decimal_form = integer || declaration.size >= sizeof(float);
  return concat(integer ? "an integer" : "a floating-point number", " of ", 8 * declaration.size,
                " bits. Write ", has_decimal_form ? "a decimal number that fits, or " : "",
                "its bits in hexadecimal after 0x.");
}

/// The largest modules of real libraries have tens of megabytes.
constexpr std::size_t max_input_size = std::size_t{1} << 30;

constexpr std::string_view accepted_inputs =
    "Give a DPC++ program or library, a folder, SYCLBIN, a SPIR-V module, a GPU binary that has "
    "SPIR-V inside, or OpenCL C in a .cl file.";

/// What `icpx -fsycl` puts into an image when it is given no flag that bears on it.
std::string default_dpcpp_options() {
  return concat(option_spelling(BuildOption::DpcppRegisterMode),
                "pvc:", option_spelling(BuildOption::AutomaticRegisters, Api::LevelZero));
}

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

/// Returns the first SPIR-V in a binary or in an archive's members, or "" if there is none.
std::string_view spirv_inside(std::string_view binary) {
  for (const ArchiveMember& member : is_archive(binary)
                                         ? members_of_archive(binary)
                                         : std::vector{ArchiveMember{.bytes = binary}}) {
    if (const std::string_view code = contents_of_binary(member.bytes).spirv; is_spirv(code)) {
      return code;
    }
  }
  return {};
}

class InputPredictor {
public:
  InputPredictor(const InputOptions& options, std::span<const Destination> destinations,
                 const os::Environment& environment)
      : options_(options), destinations_(destinations), environment_(environment) {}

  void add(const std::string& path) {
    const InputKind kind = kind_of_file(path);
    const bool is_source = kind == InputKind::Other && path.ends_with(".cl");
    if (kind != InputKind::Spirv && kind != InputKind::GpuBinary && !is_source) {
      add_dpcpp_program(path, kind);
      return;
    }
    try {
      kind == InputKind::GpuBinary ? add_gpu_binary(path) : add_module(path);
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

  Prediction finish() {
    add_dpcpp_images(bundle_images_, "", "");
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
    return std::move(prediction_);
  }

private:
  void add_module(const std::string& path) {
    std::string bytes = read_bytes(path);
    const bool spirv = is_spirv(bytes);
    BuildRequest request{.options = options_.options};
    used_options_ = true;
    // Few programs give OpenCL C to Level Zero, so that has to be asked for.
    const bool has_opencl = std::ranges::count(destinations_, Api::OpenCl, &Destination::api) > 0;
    const auto gets_source = [has_opencl](const Destination& destination) {
      return has_opencl ? destination.api == Api::OpenCl : destination.device.builds_source;
    };
    if (spirv) {
      request.constants =
          canonical_constants(bytes, constants_for(bytes, options_.constants, used_ids_));
      request.image = Image::owning(ImageFormat::Spirv, std::move(bytes));
    } else {
      if (std::ranges::none_of(destinations_, gets_source)) {
        throw InvalidValue("only OpenCL builds OpenCL C ahead of time, unless a recent driver of "
                           "Level Zero is present. Use --api opencl, or give SPIR-V.");
      }
      request.image = Image::owning(ImageFormat::Source, std::move(bytes));
      track_headers(request);
    }
    for (const Destination& destination : destinations_) {
      if (spirv && !destination.device.builds_spirv) {
        prediction_.omissions.push_back({path, &destination, OmissionKind::NotNeeded,
                                         "the device does not build SPIR-V",
                                         spirv_kernel_names(request.image->bytes())});
      } else if (spirv || gets_source(destination)) {
        prediction_.builds.push_back({path, &destination, request});
      }
    }
  }

  void add_gpu_binary(const std::string& path) {
    const std::string binary = read_bytes(path);
    const std::string_view spirv = spirv_inside(binary);
    if (spirv.empty()) {
      throw InvalidValue(
          concat("it is native code already, with no SPIR-V inside. ", accepted_inputs));
    }
    used_options_ = true;
    std::optional<Image> code;
    for (const Destination& destination : destinations_) {
      const bool is_gpu = is_intel_gpu(destination.device);
      auto compile = is_gpu ? recompilation_of(binary, gpu_driver_of(destination), options_.options)
                            : std::nullopt;
      const auto omit = [&](OmissionKind kind, std::string reason) {
        prediction_.omissions.push_back(
            {path, &destination, kind, std::move(reason), spirv_kernel_names(spirv)});
      };
      if (!is_gpu) {
        omit(OmissionKind::NotNeeded, "it is for an Intel GPU");
      } else if (!compile && lacks_code_for(binary, gpu_driver_of(destination))) {
        omit(OmissionKind::Unpredictable,
             "the driver refuses it, since it has no member for this GPU and no generic one. Add "
             "the GPU to ocloc's -device, or make the archive from SPIR-V");
      } else if (!compile) {
        omit(OmissionKind::NotNeeded, "the driver compiles nothing of it");
      } else if (!compile->why_unknown.empty()) {
        omit(OmissionKind::Unpredictable, compile->why_unknown);
      } else {
        std::optional<Image>& borrowed = compile->request.image;
        code = code && code->digest() == borrowed->digest() ? code : borrowed->owned();
        borrowed = code;
        prediction_.builds.push_back({path, &destination, std::move(compile->request)});
      }
    }
  }

  void add_dpcpp_program(const std::string& path, InputKind kind) {
    ProgramFiles program = read_program(path, environment_);
    std::ranges::move(program.omissions, std::back_inserter(prediction_.omissions));
    std::vector<FoundImage> images;
    for (ImageFile& file : program.files) {
      if (file.kind != InputKind::Syclbin) {
        std::ranges::move(file.images, std::back_inserter(images));
      } else if (bundle_files_.insert(file.path).second) {
        std::ranges::move(file.images, std::back_inserter(bundle_images_));
      }
    }
    // The options are put in only when the host program is linked.
    const bool lacks_options = kind == InputKind::Table || kind == InputKind::Properties;
    const bool guesses_options = lacks_options && options_.options.empty();
    for (FoundImage& image : lacks_options ? std::span(images) : std::span<FoundImage>()) {
      if (image.kind == PayloadKind::Spirv) {
        image.compile_options = guesses_options ? default_dpcpp_options() : options_.options;
      }
      used_options_ = true;
    }
    add_dpcpp_images(images, path.substr(path.rfind('/') + 1),
                     guesses_options ? "the program is linked with DPC++'s default options" : "");
  }

  void add_dpcpp_images(std::span<const FoundImage> images, const std::string& program,
                        const std::string& guess) {
    Prediction found = predict_dpcpp(images, destinations_, environment_);
    for (PredictedBuild& build : found.builds) {
      build.guess = build.guess.empty() ? guess : build.guess;
      build.program = program;
      add_with_constants(build);
      prediction_.builds.push_back(std::move(build));
    }
    std::ranges::move(found.omissions, std::back_inserter(prediction_.omissions));
  }

  /// Adds a build with the user's constants. The build with the defaults is needed too, since an
  /// ordinary launch asks for it.
  void add_with_constants(const PredictedBuild& plain) {
    if (options_.constants.empty()) {
      return;
    }
    PredictedBuild build = plain;
    BuildRequest& request = build.request;
    try {
      for (BuildRequest& part : request.image ? std::span(&request, 1) : request.inputs) {
        const std::string_view spirv = part.image->bytes();
        part.constants = constants_for(spirv, options_.constants, used_ids_);
        // The key of a link on Level Zero keeps those that equal their default.
        if (request.image || build.destination->api != Api::LevelZero) {
          part.constants = canonical_constants(spirv, std::move(part.constants));
        }
      }
    } catch (const std::runtime_error& error) {
      throw InvalidValue(concat("cannot precompile ", build.name, ": ", error.what()));
    }
    if (has_constants(request)) {
      prediction_.builds.push_back(std::move(build));
    }
  }

  const InputOptions& options_;
  std::span<const Destination> destinations_;
  const os::Environment& environment_;
  Prediction prediction_;
  /// The SYCLBIN files of all paths are predicted together, since a program may link them.
  std::vector<FoundImage> bundle_images_;
  std::set<std::string> bundle_files_;
  std::set<std::uint32_t> used_ids_;
  bool used_options_ = false;
};

} // namespace

ConstantTexts parse_constant_assignments(std::span<const std::string> assignments) {
  ConstantTexts texts;
  for (const std::string& assignment : assignments) {
    const std::size_t equals = assignment.find('=');
    const auto id = parse_unsigned(assignment.substr(0, equals));
    if (equals == std::string::npos || !id || *id > UINT32_MAX) {
      throw InvalidValue(concat("'", assignment, "' does not set a specialization constant. ",
                                "Write ID=VALUE, as in 3=64."));
    }
    if (!texts.emplace(static_cast<std::uint32_t>(*id), assignment.substr(equals + 1)).second) {
      throw InvalidValue(concat("specialization constant ", *id, " is set twice. ",
                                "Precompile once for each value."));
    }
  }
  return texts;
}

std::string encode_constant(std::string_view text, const ConstantDeclaration& declaration) {
  if (declaration.size > sizeof(std::uint64_t)) {
    throw InvalidValue("a constant of over 64 bits cannot be set.");
  }
  const Bits bits = bits_of(text, declaration);
  if (!bits || *bits > all_ones(declaration.size)) {
    throw InvalidValue(concat("'", text, "' is not ", what_is_accepted(declaration)));
  }
  return std::string(bytes_of(*bits).substr(0, declaration.size));
}

Prediction predict_inputs(std::span<const std::string> paths, const InputOptions& options,
                          std::span<const Destination> destinations,
                          const os::Environment& environment) {
  InputPredictor predictor(options, destinations, environment);
  for (const std::string& path : paths) {
    predictor.add(path);
  }
  return predictor.finish();
}

} // namespace syclcache
