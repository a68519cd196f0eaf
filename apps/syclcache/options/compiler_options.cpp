#include "options/compiler_options.hpp"

#include "launch/hooks.hpp"

#include <system_error>

namespace syclcache::cli {

Ocloc find_ocloc(const Invocation& invocation, const os::Environment& variables,
                 std::span<const Target* const> targets) {
  try {
    return {invocation.value(ocloc_option.name).value_or("ocloc"), variables, targets};
  } catch (const std::system_error& error) {
    throw InvalidValue(error.what());
  }
}

DriverProcess find_drivers(const Invocation& invocation) {
  return {concat(hook_folder(), driver_helper_name), invocation.environment};
}

} // namespace syclcache::cli
