#include "intel/options.hpp"

#include "os/text.hpp"

#include <algorithm>

namespace syclcache {

bool makes_library(const BuildRequest& request) {
  const std::vector<std::string> tokens = option_tokens(request.options);
  return request.operation == Operation::Link &&
         std::ranges::find(tokens, option_spelling(BuildOption::CreateLibrary)) != tokens.end();
}

void key_joined_options(BuildRequest& link) {
  std::string joined;
  std::string apart;
  for (const BuildRequest& input : link.inputs) {
    joined += input.options;
    apart += concat(&input == link.inputs.data() ? "" : " ", input.options);
  }
  link.keyed_options =
      option_tokens(joined) != option_tokens(apart) ? std::optional(joined) : std::nullopt;
}

} // namespace syclcache
