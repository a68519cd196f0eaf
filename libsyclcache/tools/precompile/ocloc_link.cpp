#include "precompile/ocloc_link.hpp"

#include "image/spirv.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"
#include "precompile/constant_defaults.hpp"

#include <utility>

namespace syclcache {
namespace {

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

constexpr std::string_view large_buffers_option = "-cl-intel-greater-than-4GB-buffer-required";

/// OpenCL's driver does nothing when it compiles SPIR-V, so the inputs' options have no effect.
CompilerOptions opencl_link_options(const BuildRequest& link) {
  CompilerOptions options{.given = link.options};
  for (const std::string_view option :
       {std::string_view("-cl-intel-gtpin-rera"), large_buffers_option}) {
    if (take_option(options.given, option)) {
      put_option(options.internal, option);
    }
  }
  return options;
}

CompilerOptions level_zero_input_options(std::string flags, bool is_bindless) {
  constexpr std::pair<std::string_view, std::string_view> internal[] = {
      {"-ze-opt-greater-than-4GB-buffer-required", large_buffers_option},
      {"-ze-opt-large-register-file", "-cl-intel-256-GRF-per-thread"},
      {"-ze-intel-enable-auto-large-GRF-mode", "-cl-intel-enable-auto-large-GRF-mode"}};
  CompilerOptions options{.given = std::move(flags)};
  if (take_option(options.given, "-ze-opt-disable")) {
    put_option(options.given, "-cl-opt-disable");
  }
  // With bindless addressing, the first one runs together with the option that asks for that.
  bool is_lost = is_bindless;
  for (const auto& [given, translation] : internal) {
    if (take_option(options.given, given) && !std::exchange(is_lost, false)) {
      put_option(options.internal, concat(translation, is_bindless ? " " : ""));
    }
  }
  for (const char level : {'0', '1', '2'}) {
    // The driver leaves it in place if it stands alone.
    if (const std::string given = concat("-ze-opt-level=", level);
        options.given == given || take_option(options.given, given + ' ') ||
        take_option(options.given, given)) {
      put_option(options.given, concat("-ze-opt-level=O", level));
    }
  }
  return options;
}

/// The driver translates each input's flags and joins the results with nothing in between. That
/// runs some options together, which the compiler then ignores; so it must here.
CompilerOptions level_zero_link_options(const BuildRequest& link, bool is_bindless) {
  CompilerOptions all;
  for (const BuildRequest& input : link.inputs) {
    const CompilerOptions own = level_zero_input_options(
        link.options.empty() ? input.options : concat(input.options, ' ', link.options, ' '),
        is_bindless);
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

} // namespace

CompilerOptions compiler_options_of_link(const BuildRequest& link, Api api, bool is_bindless) {
  return api == Api::OpenCl ? opencl_link_options(link)
                            : level_zero_link_options(link, is_bindless);
}

std::string why_link_differs(const BuildRequest& link) {
  if (link.options.find("-create-library") != std::string::npos) {
    return "the link makes a library, which ocloc cannot";
  }
  if (!link.base_options.empty()) {
    return "the link has flags in its base descriptor, which only the driver knows how to join";
  }
  for (const BuildRequest& input : link.inputs) {
    if (!input.image || input.image->format() != ImageFormat::Spirv) {
      return "an input of the link is not SPIR-V";
    }
    if (concat(input.options, ' ', link.options).find("-vc-codegen") != std::string::npos) {
      return "it links ESIMD code, which a driver compiles in another way than ocloc can";
    }
  }
  try {
    return has_constants(link) ? why_constants_differ(link) : "";
  } catch (const FormatError& error) {
    return error.what();
  }
}

} // namespace syclcache
