#include "launch/hooks.hpp"

#include "os/file.hpp"
#include "os/system_calls.hpp"
#include "output/console.hpp"
#include "store/layout.hpp"
#include "store/trust.hpp"

#include <algorithm>
#include <climits>
#include <cstdlib>

#include <unistd.h>

namespace syclcache::cli {
namespace {

struct Hook {
  std::string_view file_name;
  /// The list through which a loader finds it.
  std::string_view variable;
  /// What that loader splits the list at.
  std::string_view separators;
};

constexpr Hook hooks[] = {
    {"libsyclcache-opencl-layer.so", "OPENCL_LAYERS", ":"},
};

/// DPC++'s and the Intel GPU driver's. They would store everything a second time, and may answer
/// with stale or damaged code before we are asked.
constexpr std::string_view other_cache_switches[] = {"SYCL_CACHE_PERSISTENT",
                                                     "NEO_CACHE_PERSISTENT"};

std::string real_path(const std::string& path) {
  char resolved[PATH_MAX];
  if (::realpath(path.c_str(), resolved) == nullptr) {
    os::throw_errno("find", path);
  }
  return resolved;
}

std::string parent_of(const std::string& path) {
  return path.substr(0, std::max<std::size_t>(path.rfind('/'), 1));
}

std::optional<std::string> locate(const Hook& hook) {
  try {
    const std::string folder =
        concat(parent_of(real_path("/proc/self/exe")), '/', SYCLCACHE_HOOKS_FROM_BIN, '/');
    return real_path(concat(folder, hook.file_name));
  } catch (const std::system_error& error) {
    print_warning(concat(error.what(), ". Nothing is cached through ", hook.variable,
                         " until syclcache is installed again."));
    return std::nullopt;
  }
}

/// Ours comes first. The OpenCL loader puts that layer nearest to the driver, so the key covers
/// whatever the user's layers change.
Assignment add_to_list(const Hook& hook, const std::string& path,
                       const os::Environment& variables) {
  if (const std::size_t at = path.find_first_of(hook.separators); at != std::string::npos) {
    throw InvalidValue(concat(hook.variable, " cannot name ", path, ", because '", path[at],
                              "' separates its items. Install syclcache under a path without it."));
  }
  std::vector<std::string> items = {path};
  bool replaces_another_copy = false;
  for (std::string& item :
       split(os::value_of(variables, hook.variable).value_or(""), hook.separators)) {
    if (item.substr(item.rfind('/') + 1) != hook.file_name) {
      items.push_back(std::move(item));
    } else if (item != path) {
      replaces_another_copy = true;
    }
  }
  return {std::string(hook.variable), join(items, ":"), replaces_another_copy ? "" : path};
}

/// Throws unless the tree, or the folder in which it would be created, can be written to.
void check_writable(const std::string& root) {
  std::string path = concat(root, '/', tree_name);
  while (::access((path + "/.").c_str(), W_OK) != 0) {
    if (errno != ENOENT || path == "/") {
      const std::string reason = std::generic_category().message(errno);
      throw UnusableRoot(concat("cannot write to ", root, ": ", reason,
                                ". Choose another cache root, or set SYCLCACHE_MODE=read-only."));
    }
    path = parent_of(path);
  }
}

void warn_if_root_is_unusable(const Settings& settings) {
  try {
    check_root(settings.dir, StoreAccess::Writable);
    if (settings.mode == Mode::On || settings.mode == Mode::Rebuild) {
      check_writable(settings.dir);
    }
  } catch (const std::runtime_error& error) {
    print_warning(concat("nothing will be stored: ", error.what()));
  }
}

} // namespace

std::vector<Assignment> cache_variables(const Invocation& invocation) {
  std::vector<Assignment> assignments;
  if (invocation.settings().mode == Mode::Off) {
    return assignments;
  }
  warn_if_root_is_unusable(invocation.settings());
  for (const Hook& hook : hooks) {
    if (const auto path = locate(hook)) {
      assignments.push_back(add_to_list(hook, *path, invocation.environment));
    }
  }
  // With no hook at all, the other caches are better than none.
  if (!assignments.empty() && !invocation.has(keep_other_caches_option.name)) {
    for (const std::string_view name : other_cache_switches) {
      assignments.push_back({std::string(name), "0"});
    }
  }
  if (invocation.has("--dir")) {
    assignments.push_back({"SYCLCACHE_DIR", invocation.settings().dir});
  }
  return assignments;
}

} // namespace syclcache::cli
