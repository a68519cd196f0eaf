#include "precompile/inputs.hpp"

#include "config/units.hpp"
#include "image/spirv.hpp"
#include "key/headers.hpp"
#include "os/bytes.hpp"
#include "os/file.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <set>
#include <system_error>

namespace syclcache {
namespace {

/// The largest modules of real libraries have tens of megabytes.
constexpr std::size_t max_input_size = std::size_t{1} << 30;

constexpr std::string_view accepted_inputs = "Give a SPIR-V module, or OpenCL C in a .cl file.";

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
  return canonical_constants(spirv, std::move(constants));
}

void check_opencl_is_chosen(const InputOptions& options) {
  if (std::find(options.apis.begin(), options.apis.end(), Api::OpenCl) == options.apis.end()) {
    throw InvalidValue("only OpenCL builds OpenCL C. Use --api opencl, or give SPIR-V.");
  }
}

Input read_input(const std::string& path, const InputOptions& options,
                 std::set<std::uint32_t>& used_ids) {
  std::string bytes = read_bytes(path);
  Input input{path, {.options = options.options}, options.apis};
  if (is_spirv(bytes)) {
    input.request.constants = constants_for(bytes, options.constants, used_ids);
    input.request.image = Image::owning(ImageFormat::Spirv, std::move(bytes));
  } else if (path.ends_with(".cl")) {
    check_opencl_is_chosen(options);
    input.request.image = Image::owning(ImageFormat::Source, std::move(bytes));
    input.apis = {Api::OpenCl};
    track_headers(input.request);
  } else {
    throw InvalidValue(concat("it is not SPIR-V. ", accepted_inputs));
  }
  return input;
}

} // namespace

std::vector<Input> read_inputs(std::span<const std::string> paths, const InputOptions& options) {
  std::vector<Input> inputs;
  std::set<std::uint32_t> used_ids;
  for (const std::string& path : paths) {
    try {
      inputs.push_back(read_input(path, options, used_ids));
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
  for (const auto& [id, text] : options.constants) {
    if (!used_ids.contains(id)) {
      throw InvalidValue(concat("no input has a specialization constant with the id ", id,
                                ". Give the id that the program sets."));
    }
  }
  return inputs;
}

} // namespace syclcache
