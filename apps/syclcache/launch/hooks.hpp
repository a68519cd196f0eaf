#pragma once

#include "cli/verb.hpp"

namespace syclcache::cli {

inline constexpr Option keep_other_caches_option{
    "--keep-other-caches", "", "Set no variable of DPC++'s or the driver's cache"};

enum class ListEnd { Front, Back };

struct Assignment {
  std::string name;
  std::string value;
  /// If not empty, the variable is a list, and all that matters is that this item is in it.
  std::string item;
  ListEnd end = ListEnd::Front;
};

/// Where the hooks and helper programs are installed, with a slash at the end.
std::string hook_folder();

/// The part of cache_variables() that turns on the hooks which the settings ask for.
std::vector<Assignment> hook_variables(const Invocation& invocation);

/// The variables that put a program under the cache. It warns of whatever will keep the cache from
/// working, and throws InvalidValue only if the installation's path cannot be put in a list.
std::vector<Assignment> cache_variables(const Invocation& invocation);

} // namespace syclcache::cli
