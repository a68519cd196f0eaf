#pragma once

#include "cli/verb.hpp"

// These functions compute the environment under which a program's device code is cached. It loads
// the hooks, which are our OpenCL layer and our preload library for Level Zero.
namespace syclcache::cli {

inline constexpr Option keep_other_caches_option{
    "--keep-other-caches", "", "Set no variable of DPC++'s or the driver's cache"};

/// ListEnd is the end of a list at which an item belongs.
enum class ListEnd { Front, Back };

/// Assignment gives one environment variable its value.
struct Assignment {
  std::string name;
  std::string value;
  /// If this is not empty, the variable is a list, and all that matters is that it has this item.
  std::string item;
  ListEnd end = ListEnd::Front;
};

/// Returns the folder of the hooks and the helper programs, with a slash at the end.
std::string hook_folder();

/// Returns the part of cache_variables() that turns on the hooks which the settings ask for.
std::vector<Assignment> hook_variables(const Invocation& invocation);

/// Returns the variables that put a program under the cache. It warns of whatever will keep the
/// cache from working, and throws InvalidValue only if the installation's path cannot be put in a
/// list.
std::vector<Assignment> cache_variables(const Invocation& invocation);

} // namespace syclcache::cli
