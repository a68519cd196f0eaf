#include "backend/level_zero/descriptor.hpp"

#include "image/spirv.hpp"
#include "os/text.hpp"

#include <stdexcept>

namespace syclcache::level_zero {
namespace {

/// Intel's GPU driver takes OpenCL C in a format that the specification does not have.
constexpr std::uint32_t opencl_c_format = 3;

[[noreturn]] void refuse_extension(const void* extension) {
  throw std::runtime_error(
      concat("the module's descriptor has an unknown extension, of type ",
             std::uint32_t{static_cast<const ze_base_desc_t*>(extension)->stype}));
}

/// The API gives no sizes. Like the driver, we take them from the module's own declarations.
Constants read_constants(std::string_view spirv, const ze_module_constants_t* given) {
  if (given == nullptr || given->numConstants == 0) {
    return {};
  }
  if (given->pConstantIds == nullptr || given->pConstantValues == nullptr) {
    throw std::runtime_error("the list of specialization constants is null");
  }
  const auto declared = spirv_constants(spirv);
  Constants constants;
  for (std::uint32_t index = 0; index < given->numConstants; ++index) {
    const std::uint32_t id = given->pConstantIds[index];
    const auto* address = static_cast<const char*>(given->pConstantValues[index]);
    const auto declaration = declared.find(id);
    if (declaration == declared.end() || address == nullptr) {
      throw std::runtime_error(
          concat("specialization constant ", id, " has no value, or no single type in the SPIR-V"));
    }
    const std::string_view value(address, declaration->second.size);
    if (constants.emplace(id, value).first->second != value) {
      throw std::runtime_error(concat("specialization constant ", id, " is given two values"));
    }
  }
  return constants;
}

BuildRequest read_module(Operation operation, const std::uint8_t* bytes, std::size_t size,
                         const char* flags, const ze_module_constants_t* constants) {
  const std::string_view spirv(reinterpret_cast<const char*>(bytes), bytes != nullptr ? size : 0);
  if (!is_spirv(spirv)) {
    throw std::runtime_error("the module is not SPIR-V");
  }
  return {.operation = operation,
          .image = Image::borrowing(ImageFormat::Spirv, spirv),
          .options = flags != nullptr ? flags : "",
          .constants = read_constants(spirv, constants)};
}

/// A constant that equals its default stays in the key here: the driver applies the constants of
/// each input to all the others too, whose defaults may differ.
BuildRequest read_program(const ze_module_program_exp_desc_t& program) {
  if (program.pNext != nullptr) {
    refuse_extension(program.pNext);
  }
  if (program.count == 0 || program.pInputModules == nullptr || program.inputSizes == nullptr) {
    throw std::runtime_error("the program has no modules");
  }
  BuildRequest link{.operation = Operation::Link};
  for (std::uint32_t index = 0; index < program.count; ++index) {
    link.inputs.push_back(
        read_module(Operation::Compile, program.pInputModules[index], program.inputSizes[index],
                    program.pBuildFlags != nullptr ? program.pBuildFlags[index] : nullptr,
                    program.pConstants != nullptr ? program.pConstants[index] : nullptr));
  }
  key_joined_options(link);
  return link;
}

} // namespace

BuildRequest request_of(const ze_module_desc_t& descriptor) {
  if (const std::uint32_t format = descriptor.format; format != ZE_MODULE_FORMAT_IL_SPIRV) {
    throw std::runtime_error(concat("the module has an unknown format, ", format));
  }
  // With an extension, the base structure's image may be junk. The specification says so of its
  // flags too, but the driver reads them.
  if (const void* extension = descriptor.pNext) {
    if (static_cast<const ze_base_desc_t*>(extension)->stype !=
        ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC) {
      refuse_extension(extension);
    }
    BuildRequest link = read_program(*static_cast<const ze_module_program_exp_desc_t*>(extension));
    link.base_options = descriptor.pBuildFlags != nullptr ? descriptor.pBuildFlags : "";
    return link;
  }
  BuildRequest request =
      read_module(Operation::Build, descriptor.pInputModule, descriptor.inputSize,
                  descriptor.pBuildFlags, descriptor.pConstants);
  request.constants = canonical_constants(request.image->bytes(), std::move(request.constants));
  return request;
}

BuildRequest outline_of(const ze_module_desc_t& descriptor) {
  if (std::uint32_t{descriptor.format} != opencl_c_format || descriptor.pInputModule == nullptr) {
    return {};
  }
  const auto* text = reinterpret_cast<const char*>(descriptor.pInputModule);
  return {.image = Image::borrowing(ImageFormat::Source, {text, descriptor.inputSize}),
          .options = descriptor.pBuildFlags != nullptr ? descriptor.pBuildFlags : ""};
}

} // namespace syclcache::level_zero
