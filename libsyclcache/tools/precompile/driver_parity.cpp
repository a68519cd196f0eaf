#include "precompile/driver_parity.hpp"

#include "config/units.hpp"
#include "image/spirv.hpp"
#include "intel/code_settings.hpp"
#include "intel/options.hpp"
#include "key/request.hpp"
#include "os/bytes.hpp"
#include "os/file.hpp"
#include "os/text.hpp"
#include "source/headers.hpp"
#include "source/scanner.hpp"

#include <algorithm>
#include <filesystem>
#include <span>
#include <utility>

#include <spirv/unified1/spirv.hpp11>

// The facts here come from the options that the compiler dumps under IGC_ShaderDumpEnable=1, for
// ocloc and for both APIs of drivers 22.43 and 26.27.
namespace syclcache {
namespace {

/// `instruction` is an OpSpecConstant, or one of its two forms for bool.
void write_default(std::span<char> instruction, spv::Op opcode, std::string_view value) {
  constexpr std::size_t value_offset = 3 * sizeof(std::uint32_t);
  if (opcode != spv::Op::OpSpecConstant) {
    const bool is_true = value.find_first_not_of('\0') != std::string_view::npos;
    const auto changed = static_cast<std::uint16_t>(is_true ? spv::Op::OpSpecConstantTrue
                                                            : spv::Op::OpSpecConstantFalse);
    bytes_of(changed).copy(instruction.data(), sizeof changed);
  } else if (instruction.size() >= value_offset + value.size()) {
    value.copy(instruction.data() + value_offset, value.size());
  }
}

/// Takes the first occurrence of an option out, and says whether there was one.
bool take_option(std::string& options, std::string_view option) {
  const std::size_t start = options.find(option);
  if (start != std::string::npos) {
    options.erase(start, option.size());
  }
  return start != std::string::npos;
}

void put_option(std::string& options, std::string_view option) {
  options += concat(options.empty() || options.ends_with(' ') ? "" : " ", option);
}

/// OpenCL's driver does nothing when it compiles SPIR-V, so the inputs' options have no effect.
CompilerOptions opencl_link_options(const BuildRequest& link) {
  CompilerOptions options{.given = link.options};
  for (const OptionRow& row : option_table::rows) {
    if (row.has_any(option_table::InternalInLink) && row.is_for(Api::OpenCl) &&
        take_option(options.given, row.spelling)) {
      put_option(options.internal, internal_spelling(row));
    }
  }
  return options;
}

CompilerOptions level_zero_input_options(std::string flags, bool is_bindless) {
  constexpr std::string_view level_option = option_spelling(BuildOption::OptimisationLevel);
  CompilerOptions options{.given = std::move(flags)};
  if (take_option(options.given, option_spelling(BuildOption::Unoptimised, Api::LevelZero))) {
    put_option(options.given, option_spelling(BuildOption::Unoptimised, Api::OpenCl));
  }
  // With bindless addressing, the first one runs together with the option that asks for that.
  bool is_lost = is_bindless;
  for (const OptionRow& row : option_table::rows) {
    if (row.has_any(option_table::InternalInLink) && row.is_for(Api::LevelZero) &&
        take_option(options.given, row.spelling) && !std::exchange(is_lost, false)) {
      put_option(options.internal, concat(internal_spelling(row), is_bindless ? " " : ""));
    }
  }
  for (const char level : {'0', '1', '2'}) {
    // The driver leaves it in place if it stands alone.
    if (const std::string given = concat(level_option, level);
        options.given == given || take_option(options.given, given + ' ') ||
        take_option(options.given, given)) {
      put_option(options.given, concat(level_option, 'O', level));
    }
  }
  return options;
}

/// The driver translates each input's flags and joins the results with nothing in between. That
/// runs some options together, which the compiler then ignores; so it must here.
CompilerOptions level_zero_link_options(const BuildRequest& link, bool is_bindless) {
  CompilerOptions all;
  for (std::string& flags : level_zero_input_flags(link)) {
    const CompilerOptions own = level_zero_input_options(std::move(flags), is_bindless);
    all.given += own.given;
    all.internal += own.internal;
  }
  return all;
}

/// Level Zero gives every input the constants of all the others, and OpenCL does not.
std::string why_constants_differ(const BuildRequest& link) {
  std::multimap<std::uint32_t, std::string_view> given;
  for (const BuildRequest& input : link.inputs) {
    given.insert(input.constants.begin(), input.constants.end());
  }
  for (const BuildRequest& input : link.inputs) {
    const auto declared = spirv_constants(spirv_with_constants(input));
    for (const auto& [id, value] : given) {
      if (const auto own = declared.find(id);
          own != declared.end() && own->second.default_value != value) {
        return concat("the inputs of the link differ in specialization constant ", id);
      }
    }
  }
  return {};
}

/// Extensions whose macros depend on what else is installed beside the driver.
constexpr std::string_view machine_extensions[] = {"cl_intel_sharing_format_query",
                                                   "cl_intel_va_api_media_sharing", "cl_khr_gl_"};

/// Extensions on whose macros an old ocloc and its driver disagree, for one GPU or another.
constexpr std::string_view disputed_extensions[] = {
    "cl_intel_bfloat16_conversions",
    "cl_intel_create_buffer_with_properties",
    "cl_intel_dot_accumulate",
    "cl_intel_media_block_io",
    "cl_intel_packed_yuv",
    "cl_intel_planar_yuv",
    "cl_intel_subgroup_extended_block_read",
    "cl_intel_subgroup_local_block_io",
    "cl_intel_subgroup_matrix_multiply_accumulate",
    "cl_intel_subgroup_split_matrix_multiply_accumulate",
    "cl_intel_unified_shared_memory",
    "cl_khr_depth_images",
    "cl_khr_image2d_from_buffer",
    "cl_khr_mipmap_image",
    "cl_khr_subgroup_named_barrier",
    "cl_khr_subgroups",
};

constexpr std::string_view addressing_flag = "-stateful_address_mode";

constexpr std::string_view let_the_driver_build = "Let the program build it under `syclcache run`.";

bool level_zero_is_bindless(const Target& target) {
  return target.ip_version >= parse_target("acm_g10").ip_version && !is_pvc(target);
}

/// ocloc addresses buffers as Level Zero does. OpenCL is not bindless until Xe3P.
bool opencl_needs_bindful_code(const Target& target) {
  return level_zero_is_bindless(target) && target.ip_version < parse_target("nvl_p").ip_version;
}

/// Level Zero respells the optimisation level for the compiler.
std::string level_zero_options(std::string options) {
  constexpr std::string_view level = option_spelling(BuildOption::OptimisationLevel);
  if (const std::size_t start = options.find(level); start != std::string::npos) {
    options.insert(start + level.size(), "O");
  }
  return options;
}

CompilerOptions compiler_options_of_build(const BuildRequest& request, Api api) {
  const std::vector<std::string> given = option_tokens(request.options);
  std::vector<std::string> internal;
  if (request.image->format() == ImageFormat::Source) {
    internal.emplace_back(option_spelling(BuildOption::PreserveVec3));
  }
  for (const OptionRow& row : option_table::rows) {
    if (row.has_any(option_table::InternalInBuild) && row.is_for(api) &&
        std::ranges::find(given, row.spelling) != given.end()) {
      internal.emplace_back(internal_spelling(row));
    }
  }
  return {api == Api::OpenCl ? request.options : level_zero_options(request.options),
          join(internal, " ")};
}

std::string_view first_mentioned(std::span<const std::string_view> names,
                                 const BuildRequest& request) {
  const auto found = std::find_if(names.begin(), names.end(), [&](std::string_view name) {
    const auto is_in = [name](std::string_view text) {
      return text.find(name) != std::string_view::npos;
    };
    return is_in(request.image->bytes()) || is_in(request.options) ||
           std::any_of(request.headers.begin(), request.headers.end(),
                       [&](const Header& header) { return is_in(header.text.bytes()); });
  });
  return found != names.end() ? *found : std::string_view();
}

std::string why_source_differs(const Ocloc& ocloc, const BuildRequest& request) {
  const std::string_view source = request.image->bytes();
  // ocloc takes the second for the start of a C++ string that has the real source in it.
  if (source.find('\0') != std::string_view::npos || source.find("R\"===(") != std::string::npos) {
    return concat("it has a NUL byte or the text R\"===(, so ocloc would compile only a part. ",
                  let_the_driver_build);
  }
  // ocloc has to work in the request's folder, where it reads the driver's config files too.
  if (read_driver_config(DriverFamily::IntelGpu, request.working_folder) != read_igc_config()) {
    return concat("the working folder has a neo.config or an igdrcl.config, which ocloc does not "
                  "take as a driver does. ",
                  let_the_driver_build);
  }
  if (parse_include_options(request.options).debug_info &&
      (!request.headers.empty() || !scan_source(source).includes.empty())) {
    return concat("with debug information, ocloc looks for headers where a driver does not. ",
                  let_the_driver_build);
  }
  if (const auto name = first_mentioned(machine_extensions, request); !name.empty()) {
    return concat("it mentions ", name, ", which only the machine that runs it can tell about. ",
                  let_the_driver_build);
  }
  // The releases that have this flag take their list of extensions from where the driver does.
  const auto name = first_mentioned(disputed_extensions, request);
  if (!name.empty() && !ocloc.has_flag(addressing_flag)) {
    return concat("it mentions ", name, ", on which ocloc ", ocloc.version(),
                  " and its driver disagree. ", let_the_driver_build);
  }
  return {};
}

/// A colon in the working folder's path would split the item, so it is then reached through /proc.
std::string absolute_list_item(const std::string& folder) {
  std::string path = os::absolute_path(folder);
  if (path.find(':') == std::string::npos) {
    return path;
  }
  // In a namespace of process ids, /proc may know us by another number than getpid() does.
  return concat(std::filesystem::canonical("/proc/self").string(), "/cwd/", folder);
}

} // namespace

std::string spirv_with_constants(const BuildRequest& input) {
  using enum spv::Op;
  constexpr std::size_t header_size = 5 * sizeof(std::uint32_t);
  std::string spirv(input.image->bytes());
  if (input.constants.empty()) {
    return spirv;
  }
  check_spirv_lengths(spirv);
  // By the id of an instruction's result.
  std::map<std::uint32_t, std::string_view> values;
  for (std::size_t start = header_size, size = 0; start < spirv.size(); start += size) {
    ByteReader reader(std::string_view(spirv).substr(start));
    const auto opcode = static_cast<spv::Op>(reader.read<std::uint16_t>());
    size = reader.read<std::uint16_t>() * sizeof(std::uint32_t);
    if (opcode == OpDecorate) {
      const auto result = reader.read<std::uint32_t>();
      if (reader.read<spv::Decoration>() == spv::Decoration::SpecId) {
        if (const auto value = input.constants.find(reader.read<std::uint32_t>());
            value != input.constants.end()) {
          values[result] = value->second;
        }
      }
    } else if (opcode == OpSpecConstant || opcode == OpSpecConstantTrue ||
               opcode == OpSpecConstantFalse) {
      const auto value = values.find(reader.skip(sizeof(std::uint32_t)).read<std::uint32_t>());
      if (value != values.end()) {
        write_default({spirv.data() + start, size}, opcode, value->second);
      }
    }
  }
  // Only those that now equal their default are dropped from the canonical form.
  if (const Constants left = canonical_constants(spirv, input.constants); !left.empty()) {
    throw FormatError(concat("specialization constant ", left.begin()->first,
                             " does not fit any that the SPIR-V declares"));
  }
  return spirv;
}

CompilerOptions compiler_options_of_link(const BuildRequest& link, Api api, bool is_bindless) {
  return api == Api::OpenCl ? opencl_link_options(link)
                            : level_zero_link_options(link, is_bindless);
}

std::string why_link_differs(const BuildRequest& link) {
  if (link.options.find(option_spelling(BuildOption::CreateLibrary)) != std::string::npos) {
    return "the link makes a library, which ocloc cannot";
  }
  if (!link.base_options.empty()) {
    return "the link has flags in its base descriptor, which only the driver knows how to join";
  }
  for (const BuildRequest& input : link.inputs) {
    if (!input.image || input.image->format() != ImageFormat::Spirv) {
      return "an input of the link is not SPIR-V";
    }
    if (concat(input.options, ' ', link.options).find(option_spelling(BuildOption::Esimd)) !=
        std::string::npos) {
      return "it links ESIMD code, which a driver compiles in another way than ocloc can";
    }
  }
  try {
    return has_constants(link) ? why_constants_differ(link) : "";
  } catch (const FormatError& error) {
    return error.what();
  }
}

std::vector<std::string> ocloc_flags(const Ocloc& ocloc, const BuildRequest& request,
                                     const Target& target, Api api) {
  std::vector<std::string> flags = {"-device", ocloc.device(target)};
  if (api == Api::OpenCl && opencl_needs_bindful_code(target) && ocloc.has_flag(addressing_flag)) {
    flags.insert(flags.end(), {std::string(addressing_flag), "bindful"});
  }

  const bool is_bindless = level_zero_is_bindless(target) && ocloc.has_flag(addressing_flag);
  const CompilerOptions options = request.operation == Operation::Link
                                      ? compiler_options_of_link(request, api, is_bindless)
                                      : compiler_options_of_build(request, api);
  if (!trim(options.given).empty()) {
    flags.insert(flags.end(), {"-options", options.given});
  }
  if (!options.internal.empty()) {
    flags.insert(flags.end(), {"-internal_options", options.internal});
  }
  return flags;
}

std::string why_ocloc_differs(const Ocloc& ocloc, const BuildRequest& request, Api api) {
  if (request.operation == Operation::Link) {
    const std::string reason = why_link_differs(request);
    return reason.empty() ? reason : concat(reason, ". ", let_the_driver_build);
  }
  if (request.operation == Operation::Compile || request.image->format() == ImageFormat::Native) {
    return concat("ocloc makes only whole programs, of SPIR-V or source. ", let_the_driver_build);
  }
  if (request.image->format() == ImageFormat::Source && api == Api::LevelZero) {
    return concat("ocloc compiles OpenCL C as OpenCL does, and not as Level Zero does. ",
                  let_the_driver_build);
  }
  try {
    if (!request.constants.empty()) {
      spirv_with_constants(request);
    }
  } catch (const FormatError& error) {
    return concat(error.what(), ". ", let_the_driver_build);
  }
  return request.image->format() == ImageFormat::Source ? why_source_differs(ocloc, request) : "";
}

OclocEnvironment ocloc_environment(os::Environment environment,
                                   std::span<const std::string> extra_names) {
  environment.merge(read_igc_config());
  // There is no driver to ask about names that only look like debug keys.
  const CodeSettings settings = code_settings(DriverFamily::IntelGpu, environment, extra_names,
                                              [](std::string_view) { return false; });
  if (!settings.needs_real_build.empty()) {
    throw InvalidValue(concat(settings.needs_real_build,
                              " asks for dumps or debugging, and what is "
                              "built that way is not cached. Unset it."));
  }
  std::erase_if(environment, [extra_names](const auto& variable) {
    return is_code_variable(variable.first, extra_names);
  });
  OclocEnvironment result{.variables = std::move(environment)};
  for (const Field& setting : settings.values) {
    // The compiler reads these itself, whoever loads it.
    if (setting.name.starts_with("IGC_")) {
      result.variables[setting.name] = setting.value;
      result.settings.push_back(setting);
    } else if (setting.name.find(":IGC_") != std::string::npos) {
      result.settings.push_back(setting);
    } else {
      result.left_out.push_back(setting.name);
    }
  }
  result.variables["NEO_CACHE_PERSISTENT"] = "0";
  // It runs in several folders, and must be the same compiler in all.
  for (const char* name : {"PATH", "LD_LIBRARY_PATH"}) {
    if (const auto list = result.variables.find(name); list != result.variables.end()) {
      std::vector<std::string> folders = split(list->second, ":");
      for (std::string& folder : folders) {
        // The loader itself expands $ORIGIN.
        folder = folder.starts_with('$') ? folder : absolute_list_item(folder);
      }
      list->second = join(folders, ":");
    }
  }
  return result;
}

} // namespace syclcache
