#include "precompile/dpcpp/options.hpp"

#include "intel/options.hpp"
#include "intel/quirks.hpp"
#include "os/text.hpp"

namespace syclcache {
namespace {

/// To DPC++, a variable that is set to nothing is set.
std::optional<std::string> dpcpp_variable(const os::Environment& environment,
                                          std::string_view name) {
  const auto found = environment.find(name);
  return found != environment.end() ? std::optional(found->second) : std::nullopt;
}

bool is_above_zero(const os::Environment& environment, std::string_view name) {
  const std::string value = dpcpp_variable(environment, name).value_or("");
  const std::string_view text = trim(value);
  return parse_unsigned(text.substr(0, text.find_first_not_of("0123456789"))).value_or(0) > 0;
}

std::optional<std::uint64_t> misc_number(const FoundImage& image, std::string_view name) {
  const property* entry = find_property(image.properties, "SYCL/misc properties", name);
  if (entry == nullptr) {
    return std::nullopt;
  }
  const std::vector<std::uint64_t> numbers = numbers_in(*entry, sizeof(std::uint32_t));
  if (numbers.size() != 1) {
    reject_property(*entry, "is not one number");
  }
  return numbers.front();
}

void add_option(std::string& options, std::string_view option) {
  if (!option.empty()) {
    options += concat(options.empty() ? "" : " ", option);
  }
}

void replace_first(std::string& options, std::string_view word, std::string_view replacement) {
  if (const std::size_t start = options.find(word); start != std::string::npos) {
    options.replace(start, word.size(), replacement);
  }
}

/// DPC++ passes Level Zero's spelling of the register options to both APIs, whatever the device.
std::string_view register_option(const FoundImage& image, bool is_esimd) {
  constexpr std::uint64_t automatic = 0;
  constexpr std::uint64_t large_size = 256;
  constexpr std::uint64_t largest_size = 512;
  constexpr std::uint64_t large_mode = 2;
  const auto size = misc_number(image, "sycl-grf-size");
  const auto mode = misc_number(image, "sycl-register-alloc-mode");
  if (size == large_size || mode == large_mode) {
    return is_esimd ? option_spelling(BuildOption::EsimdLargeRegisters)
                    : option_spelling(BuildOption::LargeRegisters, Api::LevelZero);
  }
  if (size == largest_size) {
    return option_spelling(BuildOption::LargestRegisters);
  }
  return size == automatic || mode == automatic
             ? option_spelling(BuildOption::AutomaticRegisters, Api::LevelZero)
             : "";
}

std::string_view level_option(std::optional<std::uint64_t> level, Api api) {
  if (level == 0U) {
    return option_spelling(BuildOption::Unoptimised, api);
  }
  return level && *level <= 3 && api == Api::LevelZero
             ? option_spelling(BuildOption::OptimisationLevel2)
             : "";
}

/// DPC++ goes by the PCI id, which a target without a device does not have.
bool counts_as_pvc(const Destination& destination) {
  if (const std::uint32_t id = destination.device.pci_id; id != 0) {
    return (id & 0xff00) == 0x0b00;
  }
  return destination.target != nullptr && is_pvc(*destination.target);
}

/// "-ftarget-register-alloc-mode=DEVICE:OPTION" stands for OPTION on that device alone.
std::string with_register_modes_resolved(std::string_view options, bool for_pvc) {
  constexpr std::string_view flag = option_spelling(BuildOption::DpcppRegisterMode);
  constexpr std::string_view pvc = "pvc:";
  std::string resolved;
  for (std::size_t start = options.find(flag); start != std::string::npos;
       start = options.find(flag)) {
    resolved += options.substr(0, start);
    options.remove_prefix(start + flag.size());
    const std::string_view value = options.substr(0, options.find(' '));
    options.remove_prefix(value.size());
    if (for_pvc && value.starts_with(pvc)) {
      resolved += concat(' ', value.substr(pvc.size()), ' ');
    }
  }
  return concat(resolved, options);
}

void translate_portable_options(std::string& options, const Destination& destination) {
  replace_first(options, option_spelling(BuildOption::DpcppCompileFast),
                is_intel_gpu(destination.device) ? option_spelling(BuildOption::CompileFast) : "");
  options = with_register_modes_resolved(options, counts_as_pvc(destination));
  for (const std::string_view flag : {option_spelling(BuildOption::DpcppExactDivision),
                                      option_spelling(BuildOption::DpcppExactSquareRoot)}) {
    replace_first(options, flag, option_spelling(BuildOption::ExactDivision, destination.api));
  }
}

/// What DPC++'s adapter for the API adds to the options of each build and compile.
std::string adapter_suffix(Api api, const os::Environment& environment) {
  return api == Api::LevelZero &&
                 is_above_zero(environment, "UR_L0_ENABLE_RELAXED_ALLOCATION_LIMITS")
             ? concat(' ', option_spelling(BuildOption::LargeBuffers, Api::LevelZero))
             : "";
}

} // namespace

DpcppOptions dpcpp_options(const FoundImage& image, const Destination& destination,
                           const os::Environment& environment) {
  const auto variable = [&](std::string_view name) { return dpcpp_variable(environment, name); };
  const auto replacement = variable("SYCL_PROGRAM_COMPILE_OPTIONS");
  DpcppOptions options{.compile = replacement.value_or(image.compile_options),
                       .link = variable("SYCL_PROGRAM_LINK_OPTIONS").value_or(image.link_options)};
  const bool is_esimd = misc_number(image, "isEsimdImage").value_or(0) != 0;
  if (is_esimd) {
    add_option(options.compile, option_spelling(BuildOption::Esimd));
    if (!is_above_zero(environment, "SYCL_RT_WARNING_LEVEL")) {
      add_option(options.compile, option_spelling(BuildOption::EsimdQuiet));
    }
  }
  add_option(options.compile, register_option(image, is_esimd));
  if (!replacement) {
    if (!is_esimd) {
      add_option(options.compile, level_option(misc_number(image, "optLevel"), destination.api));
    }
    translate_portable_options(options.compile, destination);
  }
  add_option(options.compile, variable("SYCL_PROGRAM_APPEND_COMPILE_OPTIONS").value_or(""));
  add_option(options.link, variable("SYCL_PROGRAM_APPEND_LINK_OPTIONS").value_or(""));
  return options;
}

BuildRequest dpcpp_build_request(const Image& code, const DpcppOptions& options, Api api,
                                 const os::Environment& environment) {
  return {.image = code,
          .options = concat(options.compile, options.link.empty() ? "" : " ", options.link,
                            adapter_suffix(api, environment))};
}

BuildRequest dpcpp_compile_request(const DpcppModule& module, Api api,
                                   const os::Environment& environment) {
  return {.operation = Operation::Compile,
          .image = module.code,
          .options = concat(module.options, adapter_suffix(api, environment))};
}

BuildRequest dpcpp_link_request(std::span<const DpcppModule> modules, const std::string& options,
                                Api api, const os::Environment& environment) {
  if (link_is_a_build(api, modules.size())) {
    return dpcpp_build_request(modules.front().code, {modules.front().options}, api, environment);
  }
  BuildRequest link{.operation = Operation::Link, .options = options};
  for (const DpcppModule& module : modules) {
    link.inputs.push_back(dpcpp_compile_request(module, api, environment));
  }
  if (api == Api::LevelZero) {
    key_joined_options(link);
  }
  return link;
}

} // namespace syclcache
