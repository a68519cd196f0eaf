// The input is the options of a build.
#include "precompile/dpcpp/options.hpp"
#include "fuzz/harness/target.hpp"
#include "key/request.hpp"
#include "os/text.hpp"
#include "source/headers.hpp"

#include <algorithm>

namespace syclcache::fuzz {
namespace {

std::string without_space(std::string text) {
  std::erase_if(text, [](char next) { return white_space.find(next) != std::string_view::npos; });
  return text;
}

std::optional<IncludeOptions> include_options_of(std::string_view options) {
  return attempt<Untrackable>([&] { return parse_include_options(options); });
}

void check_tokens(std::string_view options) {
  const std::vector<std::string> tokens = option_tokens(options);
  expect(std::ranges::none_of(tokens, &std::string::empty), "no token is empty");
  expect(without_space(join(tokens, "")) == without_space(std::string(options)),
         "only white space is dropped");
  expect(option_tokens(join(tokens, " ")) == tokens &&
             option_tokens(join(tokens, "\t \n")) == tokens,
         "the spacing between tokens does not count");
  if (options.find_first_of("\"'\\") == std::string_view::npos) {
    expect(tokens == split(options, white_space), "without quotes, every space separates");
  }
}

void check_include_options(std::string_view options) {
  const auto found = include_options_of(options);
  if (!found) {
    expect(!is_self_contained(options), "what cannot be tracked is not self-contained");
    return;
  }
  for (const std::string& path : found->folders) {
    expect(!path.empty() && path.find_first_of("\"'\\") == std::string::npos,
           "only a plain path is labelled");
  }
  const auto labelled = include_options_of(found->with_folders_labelled);
  expect(labelled && labelled->with_folders_labelled == found->with_folders_labelled,
         "labelling is stable");
  expect(labelled->folders.size() == found->folders.size(), "labelling keeps the folders");
  if (options.find_first_of("\"'\\") == std::string_view::npos && !found->folders.empty()) {
    expect(labelled->certain_macros == found->certain_macros || has_odd_spacing(options) ||
               options.find("/*") != std::string_view::npos,
           "labelling defines no macro");
  }
}

void check_dpcpp_options(std::string_view options) {
  const FoundImage image{.compile_options = std::string(options)};
  const Destination pvc{.api = Api::LevelZero, .device = {.is_gpu = true, .pci_id = 0x0bd5}};
  const std::string translated = dpcpp_options(image, pvc, {}).compile;
  expect(translated.size() <= options.size() + 100, "each portable option is translated once");
  expect(options.find("-f") != std::string_view::npos || translated == options,
         "other options are passed on as they are");
}

void fuzz_options(std::string_view input) {
  check_tokens(input);
  check_include_options(input);
  check_dpcpp_options(input);
}

const FuzzTarget options_target("options", fuzz_options);

} // namespace
} // namespace syclcache::fuzz
