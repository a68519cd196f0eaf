#pragma once

#include "key/key.hpp"

#include <string>
#include <string_view>

// Intel's GPU driver has a cache of its own. Its key holds the input and the options, but not all
// else that decides the code: depending on the version it lacks headers, constants, the compiler's
// settings and the compiler itself. So each build gets a salt, an unused macro whose name is a
// digest of all that. The driver's cache can then stay on, and serves what ours does not hold.
namespace syclcache {

/// Returns the salt of a build, which need not be cacheable. `circumstances` is whatever decides
/// the code beside the request and the device. Where even that may not say all, the salt is a fresh
/// one.
std::string salt_for(const BuildRequest& request, const DeviceIdentity& device,
                     std::string_view circumstances);

/// Returns a salt that no build has had, and that therefore makes the driver compile.
std::string fresh_salt();

/// Returns the options with the salt in front, where it cannot become another option's argument. An
/// empty salt changes nothing.
std::string with_salt(std::string_view options, std::string_view salt);

/// Removes the salt from options that a driver reports.
std::string_view without_salt(std::string_view options);

} // namespace syclcache
