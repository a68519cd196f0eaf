#include "os/environment.hpp"

#include <sys/auxv.h>
#include <unistd.h>

namespace syclcache::os {

Environment current_environment(const std::function<bool(std::string_view)>& wanted) {
  return parse_environment(environ, wanted);
}

Environment parse_environment(char** entries, const std::function<bool(std::string_view)>& wanted) {
  Environment environment;
  for (char** entry = entries; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view assignment = *entry;
    const std::size_t equals = assignment.find('=');
    const std::string_view name = assignment.substr(0, equals);
    if (equals != std::string_view::npos && (!wanted || wanted(name))) {
      // Of two with one name the first counts, as it does for getenv.
      environment.emplace(name, assignment.substr(equals + 1));
    }
  }
  return environment;
}

std::optional<std::string> value_of(const Environment& environment, std::string_view name) {
  const auto found = environment.find(name);
  if (found == environment.end() || found->second.empty()) {
    return std::nullopt;
  }
  return found->second;
}

bool runs_with_raised_privileges() {
  return ::getauxval(AT_SECURE) != 0;
}

} // namespace syclcache::os
