#include "intel/options.hpp"

#include "os/text.hpp"

#include <algorithm>

namespace syclcache {

bool makes_library(const BuildRequest& request) {
  const std::vector<std::string> tokens = option_tokens(request.options);
  return request.operation == Operation::Link &&
         std::ranges::find(tokens, option_spelling(BuildOption::CreateLibrary)) != tokens.end();
}

namespace {

/// Returns the inputs' options with nothing in between, if that runs two of them together.
std::optional<std::string> options_that_run_together(const BuildRequest& link) {
  std::string joined;
  std::string apart;
  for (const BuildRequest& input : link.inputs) {
    joined += input.options;
    apart += concat(&input == link.inputs.data() ? "" : " ", input.options);
  }
  return option_tokens(joined) != option_tokens(apart) ? std::optional(joined) : std::nullopt;
}

} // namespace

void key_joined_options(BuildRequest& link) {
  link.keyed_options = options_that_run_together(link);
}

std::vector<std::string> level_zero_input_flags(const BuildRequest& link) {
  const bool is_as_given =
      link.keyed_options || (trim(link.options).empty() && !options_that_run_together(link));
  std::vector<std::string> flags;
  for (const BuildRequest& input : link.inputs) {
    // The driver moves some options to the end of an input's flags, past a trailing blank.
    const std::string both(trim(concat(input.options, ' ', link.options)));
    flags.push_back(is_as_given ? input.options : both.empty() ? "" : concat(' ', both, ' '));
  }
  return flags;
}

} // namespace syclcache
