#pragma once

#include "key/fields.hpp"
#include "key/key.hpp"
#include "precompile/ocloc.hpp"

#include <span>
#include <string>
#include <vector>

// A precompiled entry stands for a build by the driver, but ocloc and the driver do not ask the
// same of the compiler. This is where the differences are made up for, or refused.
namespace syclcache {

/// The flags for Ocloc::compile() that give the code that this API's driver would make.
std::vector<std::string> ocloc_flags(const Ocloc& ocloc, const BuildRequest& request,
                                     const Target& target, Api api);

/// Why this ocloc might make other code of the request than a driver, with the remedy; or empty.
std::string why_ocloc_differs(const Ocloc& ocloc, const BuildRequest& request);

/// The variables that change code, divided by whether ocloc obeys them as a driver does.
struct OclocEnvironment {
  /// For the child: without those that it may not obey.
  os::Environment variables;
  /// Those that it obeys, for the key.
  Fields settings;
  /// The names of the others. A program that runs with one of them does not find our entries.
  std::vector<std::string> left_out;
};

/// Throws InvalidValue for a setting that asks for a real build, such as a shader dump.
OclocEnvironment ocloc_environment(os::Environment environment,
                                   std::span<const std::string> extra_names);

} // namespace syclcache
