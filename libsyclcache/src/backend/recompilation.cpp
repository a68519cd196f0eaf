#include "backend/recompilation.hpp"

#include "key/options.hpp"
#include "os/log.hpp"

namespace syclcache {

std::vector<std::string> tokens_for_loading(std::string_view options) {
  std::vector<std::string> tokens = option_tokens(options);
  std::erase(tokens, "-Wno-recompiled-from-ir");
  return tokens;
}

bool was_recompiled(std::string_view build_log) {
  if (build_log.find("-Wrecompiled-from-ir") == std::string_view::npos) {
    return false;
  }
  log::debug("the driver compiled the SPIR-V inside a binary again");
  return true;
}

} // namespace syclcache
