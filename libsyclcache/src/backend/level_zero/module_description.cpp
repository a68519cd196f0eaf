#include "backend/level_zero/module_description.hpp"

#include "backend/failure.hpp"
#include "image/spirv.hpp"

namespace syclcache::level_zero {
namespace {

void require_spirv(const BuildRequest& request) {
  if (request.image->format() == ImageFormat::Native) {
    throw native_link_input();
  }
  if (request.image->format() == ImageFormat::Source) {
    throw error(errc::no_suitable_image,
                "Level Zero does not compile OpenCL C. Register the kernels as SPIR-V.");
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

ModuleDescription::ModuleDescription(const BuildRequest& request) {
  if (request.operation != Operation::Link) {
    add(request, request.options);
  }
  for (const BuildRequest& input : request.inputs) {
    // The driver joins the inputs' flags with nothing in between. A request that is keyed on that
    // was seen in a program, and must be built as it was.
    if (request.keyed_options) {
      add(input, input.options);
      continue;
    }
    const std::string both = concat(input.options, ' ', request.options);
    add(input, trim(both).empty() ? std::string() : concat(trim(both), ' '));
  }
  descriptor_ = {.stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
                 .format = ZE_MODULE_FORMAT_IL_SPIRV,
                 .inputSize = sizes_.front(),
                 .pInputModule = images_.front(),
                 .pBuildFlags = flags_.front(),
                 .pConstants = constants_.front()};
  if (inputs_.size() == 1) {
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
  require_spirv(request);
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
