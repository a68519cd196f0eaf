#include "precompile/recorded/translation.hpp"

#include "image/spirv.hpp"
#include "key/options.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"
#include "precompile/dpcpp/spellings.hpp"

#include <algorithm>

namespace syclcache {
namespace {

using Tokens = std::vector<std::string>;

/// What -ftarget-register-alloc-mode=pvc:MODE becomes on PVC.
constexpr std::string_view pvc_register_options[] = {dpcpp_option::automatic_registers,
                                                     dpcpp_option::large_registers,
                                                     dpcpp_option::small_registers};

bool has_token(const Tokens& tokens, std::string_view token) {
  return std::ranges::find(tokens, token) != tokens.end();
}

bool gets_pvc_options(const Target* target) {
  return target != nullptr && is_pvc(*target);
}

class OptionTranslator {
public:
  OptionTranslator(const Record& record, const Destination& destination)
      : record_(record), destination_(destination) {}

  /// Options that need no change are kept as they are, spaces and all.
  std::string translate(const std::string& options) {
    const Tokens before = option_tokens(options);
    Tokens tokens = before;
    move_register_option(tokens);
    if (record_.api != destination_.api) {
      respell(tokens);
    }
    // A space in front keeps the flags of a Level Zero link's inputs apart. The runtime has one
    // unless something, such as -g, comes before the register option.
    const bool has_space = options.empty() || options.starts_with(' ');
    return tokens == before ? options : concat(has_space ? " " : "", join(tokens, " "));
  }

  std::vector<std::string> take_guesses() { return std::move(guesses_); }

private:
  void guess(std::string text) {
    if (!has_token(guesses_, text)) {
      guesses_.push_back(std::move(text));
    }
  }

  /// The compiler puts only -g in front of it.
  void move_register_option(Tokens& tokens) {
    const bool had_it = gets_pvc_options(record_.target);
    if (had_it == gets_pvc_options(destination_.target)) {
      return;
    }
    const auto place = tokens.begin() + (!tokens.empty() && tokens.front() == "-g" ? 1 : 0);
    if (!had_it) {
      tokens.emplace(place, dpcpp_option::automatic_registers);
      guess("the program has DPC++'s default register option for PVC");
    } else if (place != tokens.end() && std::ranges::count(pvc_register_options, *place) > 0) {
      if (*place != dpcpp_option::automatic_registers) {
        guess(concat(*place, " is meant for PVC alone"));
      }
      tokens.erase(place);
    }
  }

  void respell(Tokens& tokens) {
    using namespace dpcpp_option;
    for (const ByApi& option : {unoptimised, exact_division}) {
      std::ranges::replace(tokens, option.of(record_.api), option.of(destination_.api));
    }
    if (destination_.api == Api::OpenCl) {
      std::erase(tokens, level_zero_optimised);
      std::erase(tokens, level_zero_large_buffers);
    } else if (!has_token(tokens, unoptimised.level_zero) && !has_token(tokens, esimd)) {
      tokens.emplace_back(level_zero_optimised);
    }
    guess(concat("the program, which was seen on ", name_of(record_.api),
                 ", passes DPC++'s usual options to ", name_of(destination_.api)));
  }

  const Record& record_;
  const Destination& destination_;
  std::vector<std::string> guesses_;
};

/// The hooks describe the same link differently: see backend/level_zero/descriptor.cpp.
void reshape_link(BuildRequest& link, Api api) {
  link.keyed_options.reset();
  link.base_options.clear();
  if (api == Api::OpenCl) {
    for (BuildRequest& input : link.inputs) {
      input.constants = canonical_constants(input.image->bytes(), std::move(input.constants));
    }
  } else if (link.inputs.size() == 1) {
    BuildRequest only = std::move(link.inputs.front());
    only.operation = Operation::Build;
    link = std::move(only);
  }
}

bool has_dpcpp_kernel(const BuildRequest& request) {
  try {
    return std::ranges::any_of(spirv_kernel_names(request.image->bytes()), is_dpcpp_kernel_name);
  } catch (const FormatError&) {
    return false;
  }
}

} // namespace

bool is_from_dpcpp(const BuildRequest& request) {
  const auto is_spirv_image = [](const BuildRequest& part) {
    return part.image && part.image->format() == ImageFormat::Spirv;
  };
  const auto parts = request.operation == Operation::Link
                         ? std::span<const BuildRequest>(request.inputs)
                         : std::span<const BuildRequest>(&request, 1);
  return std::ranges::all_of(parts, is_spirv_image) && std::ranges::any_of(parts, has_dpcpp_kernel);
}

Translation translate_dpcpp_record(const Record& record, const Destination& destination) {
  OptionTranslator translator(record, destination);
  BuildRequest request = record.request;
  if (request.operation != Operation::Link) {
    request.options = translator.translate(request.options);
  } else {
    for (BuildRequest& input : request.inputs) {
      input.options = translator.translate(input.options);
    }
    if (record.api != destination.api) {
      reshape_link(request, destination.api);
    }
    if (destination.api == Api::LevelZero) {
      key_joined_options(request);
    }
  }
  return {std::move(request), translator.take_guesses()};
}

} // namespace syclcache
