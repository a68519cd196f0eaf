#include "backend/level_zero/descriptor.hpp"

#include "backend/backend.hpp"
#include "image/spirv.hpp"
#include "intel/options.hpp"
#include "intel/quirks.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"

#include <cstring>
#include <stdexcept>

namespace syclcache::level_zero {
namespace {

/// Intel's GPU driver takes OpenCL C in a format that the specification does not have.
constexpr std::uint32_t opencl_c_format = 3;

CheckedRequest uncacheable(std::string reason) {
  return {.why_uncacheable = std::move(reason)};
}

CheckedRequest unknown_extension(const void* extension) {
  return uncacheable(concat("the module's descriptor has an unknown extension, of type ",
                            std::uint32_t{static_cast<const ze_base_desc_t*>(extension)->stype}));
}

/// Copies the given values into `constants`. Returns why they cannot be read, or an empty string.
/// The API gives no sizes. Like the driver, we take them from the module's own declarations.
std::string read_constants(std::string_view spirv, const ze_module_constants_t* given,
                           Constants& constants) {
  if (given == nullptr || given->numConstants == 0) {
    return {};
  }
  if (given->pConstantIds == nullptr || given->pConstantValues == nullptr) {
    return "the list of specialization constants is null";
  }
  const auto declared = spirv_constants(spirv);
  for (std::uint32_t index = 0; index < given->numConstants; ++index) {
    const std::uint32_t id = given->pConstantIds[index];
    const auto* address = static_cast<const char*>(given->pConstantValues[index]);
    const auto declaration = declared.find(id);
    if (declaration == declared.end() || address == nullptr) {
      return concat("specialization constant ", id,
                    " has no value, or no single type in the SPIR-V");
    }
    const std::string_view value(address, declaration->second.size);
    if (constants.emplace(id, value).first->second != value) {
      return concat("specialization constant ", id, " is given two values");
    }
  }
  return {};
}

CheckedRequest read_module(Operation operation, const std::uint8_t* bytes, std::size_t size,
                           const char* flags, const ze_module_constants_t* constants) {
  const std::string_view spirv(reinterpret_cast<const char*>(bytes), bytes != nullptr ? size : 0);
  if (!is_spirv(spirv)) {
    return uncacheable("the module is not SPIR-V");
  }
  Constants values;
  std::string why_uncacheable = read_constants(spirv, constants, values);
  return {{.operation = operation,
           .image = Image::borrowing(ImageFormat::Spirv, spirv),
           .options = flags != nullptr ? flags : "",
           .constants = std::move(values)},
          std::move(why_uncacheable)};
}

/// A constant that equals its default stays in the key here: the driver applies the constants of
/// each input to all the others too, whose defaults may differ.
CheckedRequest read_program(const ze_module_program_exp_desc_t& program) {
  if (program.pNext != nullptr) {
    return unknown_extension(program.pNext);
  }
  if (program.count == 0 || program.pInputModules == nullptr || program.inputSizes == nullptr) {
    return uncacheable("the program has no modules");
  }
  BuildRequest link{.operation = Operation::Link};
  for (std::uint32_t index = 0; index < program.count; ++index) {
    CheckedRequest input =
        read_module(Operation::Compile, program.pInputModules[index], program.inputSizes[index],
                    program.pBuildFlags != nullptr ? program.pBuildFlags[index] : nullptr,
                    program.pConstants != nullptr ? program.pConstants[index] : nullptr);
    if (!input.why_uncacheable.empty()) {
      return input;
    }
    link.inputs.push_back(std::move(input.request));
  }
  key_joined_options(link);
  return {std::move(link)};
}

/// The compiler takes the source's last byte for its NUL, and never reads it, so that is no part of
/// the image. oneDNN and OpenVINO count no NUL, and so lose their last line end. The driver ignores
/// any constants.
CheckedRequest read_source(const ze_module_desc_t& descriptor) {
  if (descriptor.pInputModule == nullptr || descriptor.inputSize == 0) {
    return uncacheable("the module has no source");
  }
  const std::string_view text(reinterpret_cast<const char*>(descriptor.pInputModule),
                              descriptor.inputSize - 1);
  CheckedRequest build{
      {.image = Image::borrowing(ImageFormat::Source, text),
       .options = descriptor.pBuildFlags != nullptr ? descriptor.pBuildFlags : ""}};
  // With the driver's extension for headers, or with this option, it stops at intermediate code.
  if (descriptor.pNext != nullptr) {
    build.why_uncacheable = unknown_extension(descriptor.pNext).why_uncacheable;
  } else if (build.request.options.find(option_spelling(BuildOption::CreateLibrary)) !=
             std::string::npos) {
    build.why_uncacheable = "the module is a library, which has no machine code";
  } else {
    build.why_uncacheable = track_source_headers(build.request);
  }
  return build;
}

CheckedRequest read_descriptor(const ze_module_desc_t& descriptor) {
  if (const std::uint32_t format = descriptor.format; format != ZE_MODULE_FORMAT_IL_SPIRV) {
    return uncacheable(concat("the module has an unknown format, ", format));
  }
  // With an extension, the base structure's image may be junk. The specification says so of its
  // flags too, but the driver reads them.
  if (const void* extension = descriptor.pNext) {
    if (static_cast<const ze_base_desc_t*>(extension)->stype !=
        ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC) {
      return unknown_extension(extension);
    }
    CheckedRequest link =
        read_program(*static_cast<const ze_module_program_exp_desc_t*>(extension));
    link.request.base_options = descriptor.pBuildFlags != nullptr ? descriptor.pBuildFlags : "";
    return link;
  }
  CheckedRequest build =
      read_module(Operation::Build, descriptor.pInputModule, descriptor.inputSize,
                  descriptor.pBuildFlags, descriptor.pConstants);
  if (BuildRequest& request = build.request; build.why_uncacheable.empty()) {
    request.constants = canonical_constants(request.image->bytes(), std::move(request.constants));
  }
  return build;
}

void check_format(const BuildRequest& request) {
  if (request.image->format() == ImageFormat::Native) {
    throw native_link_input();
  }
  if (request.image->format() == ImageFormat::Source && request.operation != Operation::Build) {
    throw error(errc::no_suitable_image, "Level Zero does not compile OpenCL C for a link. "
                                         "Register the kernels as SPIR-V.");
  }
}

/// The API takes no sizes, and reads as many bytes as the module declares.
void check_sizes(const BuildRequest& request) {
  if (request.constants.empty()) {
    return;
  }
  const auto declared = spirv_constants(request.image->bytes());
  for (const auto& [id, value] : request.constants) {
    if (const auto found = declared.find(id);
        found == declared.end() || found->second.size != value.size()) {
      throw error(errc::invalid_argument, concat("the image has no specialization constant ", id,
                                                 " of ", value.size(), " bytes"));
    }
  }
}

/// The driver gives the constants of each input to all the others too.
void check_that_constants_agree(const BuildRequest& link) {
  for (const BuildRequest& input : link.inputs) {
    const auto declared = spirv_constants(input.image->bytes());
    for (const BuildRequest& other : link.inputs) {
      for (const auto& [id, value] : other.constants) {
        const auto declaration = declared.find(id);
        const auto own = input.constants.find(id);
        if (declaration != declared.end() &&
            (own != input.constants.end() ? own->second : declaration->second.default_value) !=
                value) {
          throw error(errc::build_failed,
                      concat("the images of a link differ in specialization constant ", id,
                             ", and Level Zero has one value for them all. Give it one value, or "
                             "give the constants different ids."));
        }
      }
    }
  }
}

} // namespace

CheckedRequest request_of(const ze_module_desc_t& descriptor) try {
  if (std::uint32_t{descriptor.format} == opencl_c_format) {
    return read_source(descriptor);
  }
  CheckedRequest checked = read_descriptor(descriptor);
  return checked.why_uncacheable.empty() ? checked : uncacheable(checked.why_uncacheable);
} catch (const FormatError& malformed) {
  return uncacheable(malformed.what());
}

ModuleDescription::ModuleDescription(const BuildRequest& request) {
  if (request.operation != Operation::Link) {
    add(request, request.options);
  }
  std::vector<std::string> flags = level_zero_input_flags(request);
  for (std::size_t index = 0; index < flags.size(); ++index) {
    add(request.inputs[index], std::move(flags[index]));
  }
  descriptor_ = {.stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
                 .format = ZE_MODULE_FORMAT_IL_SPIRV,
                 .inputSize = sizes_.front(),
                 .pInputModule = images_.front(),
                 .pBuildFlags = flags_.front(),
                 .pConstants = constants_.front()};
  if (has_image_of(ImageFormat::Source, request)) {
    source_ = request.image->bytes();
    std::memcpy(&descriptor_.format, &opencl_c_format, sizeof opencl_c_format);
    descriptor_.pInputModule = reinterpret_cast<const std::uint8_t*>(source_.c_str());
    descriptor_.inputSize = source_.size() + 1;
  }
  if (link_is_a_build(Api::LevelZero, inputs_.size())) {
    return;
  }
  if (has_constants(request)) {
    check_that_constants_agree(request);
  }
  program_ = {.stype = ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC,
              .count = static_cast<std::uint32_t>(inputs_.size()),
              .inputSizes = sizes_.data(),
              .pInputModules = images_.data(),
              .pBuildFlags = flags_.data(),
              .pConstants = constants_.data()};
  descriptor_.pNext = &program_;
  descriptor_.pBuildFlags = request.base_options.c_str();
  descriptor_.pConstants = nullptr;
}

void ModuleDescription::add(const BuildRequest& request, std::string flags) {
  check_format(request);
  check_sizes(request);
  Input& input = inputs_.emplace_back(std::move(flags));
  for (const auto& [id, value] : request.constants) {
    input.ids.push_back(id);
    input.values.push_back(value.data());
  }
  input.constants = {static_cast<std::uint32_t>(input.ids.size()), input.ids.data(),
                     input.values.data()};
  sizes_.push_back(request.image->bytes().size());
  images_.push_back(reinterpret_cast<const std::uint8_t*>(request.image->bytes().data()));
  flags_.push_back(input.flags.c_str());
  constants_.push_back(input.ids.empty() ? nullptr : &input.constants);
}

} // namespace syclcache::level_zero
