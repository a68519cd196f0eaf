#include "launch/hooks.hpp"

#include "config/paths.hpp"
#include "hook/names.hpp"
#include "intel/code_settings.hpp"
#include "launch/transfer_program.hpp"
#include "output/console.hpp"
#include "store/trust.hpp"

#include <algorithm>
#include <system_error>

#include <boost/filesystem/operations.hpp>

namespace syclcache::cli {
namespace {

struct Hook : HookName {
  Hooks choice;
  /// Ours belongs nearest to the driver, so that the key covers whatever the user's own layers and
  /// preloads change. This is the end of the list at which that is.
  ListEnd end;
  /// A file that the hook opens from its own folder, if any.
  std::string_view companion;
};

constexpr Hook hooks[] = {
    {opencl_hook, Hooks::OpenCl, ListEnd::Front},
#ifdef __x86_64__
    {level_zero_hook, Hooks::LevelZero, ListEnd::Back, level_zero_worker_file},
#endif
};

void throw_if_not_found(const boost::system::error_code& error, const std::string& path) {
  if (error) {
    throw std::system_error(error.value(), std::generic_category(), "cannot find " + path);
  }
}

/// Resolves the symbolic links in an absolute path. Throws std::system_error if it leads nowhere.
boost::filesystem::path real_path(const std::string& path) {
  boost::system::error_code error;
  // Without a base, Boost asks for the working folder, and throws if that has been removed.
  boost::filesystem::path resolved = boost::filesystem::canonical(path, "/", error);
  throw_if_not_found(error, path);
  return resolved;
}

std::optional<std::string> locate(const Hook& hook) {
  try {
    static const std::string folder = hook_folder();
    if (!hook.companion.empty()) {
      const std::string companion = concat(folder, hook.companion);
      boost::system::error_code error;
      boost::filesystem::status(companion, error);
      throw_if_not_found(error, companion);
    }
    return real_path(concat(folder, hook.file)).string();
  } catch (const std::system_error& error) {
    print_warning(concat(error.what(), ". Nothing is cached through ", hook.variable,
                         " until syclcache is installed again."));
    return std::nullopt;
  }
}

Assignment add_to_list(const Hook& hook, const std::string& path,
                       const os::Environment& variables) {
  if (const std::size_t at = path.find_first_of(hook.separators); at != std::string::npos) {
    throw InvalidValue(concat(hook.variable, " cannot name ", path, ", because '", path[at],
                              "' separates its items. Install syclcache under a path without it."));
  }
  std::vector<std::string> items;
  bool replaces_another_copy = false;
  for (std::string& item :
       split(os::value_of(variables, hook.variable).value_or(""), hook.separators)) {
    if (!hook.is_named_by(item)) {
      items.push_back(std::move(item));
    } else if (item != path) {
      replaces_another_copy = true;
    }
  }
  items.insert(hook.end == ListEnd::Front ? items.begin() : items.end(), path);
  return {std::string(hook.variable), join(items, ":"), replaces_another_copy ? "" : path,
          hook.end};
}

/// Leaves the rest of a list that ':' separates as it is.
Assignment put_in_front(const char* name, const std::string& item,
                        const os::Environment& variables) {
  const auto list = os::value_of(variables, name);
  if (list && concat(':', *list, ':').find(concat(':', item, ':')) != std::string::npos) {
    return {name, *list, item};
  }
  return {name, list ? concat(item, ':', *list) : item, item};
}

void add_hook(std::vector<Assignment>& assignments, const Hook& hook, std::string path,
              const os::Environment& variables) {
  if (hook.variable == level_zero_hook.variable) {
    // Otherwise a program built with AddressSanitizer refuses to start behind any preload.
    assignments.push_back(put_in_front("ASAN_OPTIONS", "verify_asan_link_order=0", variables));
    // A space ends an item of LD_PRELOAD, but not one of the path on which bare names are found.
    if (path.find(' ') != std::string::npos && path.find_first_of(":;") == std::string::npos) {
      const std::string folder = boost::filesystem::path(path).parent_path().string();
      assignments.push_back(put_in_front("LD_LIBRARY_PATH", folder, variables));
      path = hook.file;
    }
  }
  assignments.push_back(add_to_list(hook, path, variables));
}

/// Whether syclcache is set to hold all images that DPC++'s cache would, or to prove that it does.
bool holds_all_images(const Settings& settings) {
  constexpr std::uint64_t limit_of_dpcpp = std::uint64_t{1} << 30;
  return settings.hooks == Hooks::All && settings.mode != Mode::ReadOnly &&
         settings.min_image_size == 0 &&
         (settings.max_image_size == 0 || settings.max_image_size >= limit_of_dpcpp);
}

/// The other caches stay as the user has them, so that they serve what ours does not hold. Only
/// what they could answer with stale code is taken from them.
void restrain_other_caches(std::vector<Assignment>& assignments, const Invocation& invocation) {
  const os::Environment& variables = invocation.environment;
  const Settings& settings = invocation.settings();
  const auto has_settings = [&] {
    return !code_settings(DriverFamily::Other, variables, settings.key_variables,
                          [](std::string_view) { return false; })
                .values.empty();
  };
  // DPC++'s would answer before we are asked, and ignores the settings that change code. With no
  // image small enough, it keeps only what a program compiles from source as it runs.
  if (holds_all_images(settings) || has_settings()) {
    constexpr char image_limit[] = "SYCL_CACHE_MAX_DEVICE_IMAGE_SIZE";
    assignments.push_back({image_limit, "1"});
    // The user's value was the default of our own limit.
    if (os::value_of(variables, image_limit).value_or("1") != "1") {
      assignments.push_back({"SYCLCACHE_MAX_IMAGE_SIZE", concat(settings.max_image_size)});
    }
  }
  // The GPU driver's ignores IGC's variables. The hooks make up for that in each build that they
  // cache, but they do not see all. Current drivers switch it off for those variables too.
  if (const auto next = variables.lower_bound("IGC_");
      next != variables.end() && next->first.starts_with("IGC_")) {
    assignments.push_back({"NEO_CACHE_PERSISTENT", "0"});
  }
}

void warn_if_root_is_unusable(const Settings& settings) {
  try {
    check_root(settings.dir, StoreAccess::Writable);
    if (stores_builds(settings.mode)) {
      check_writable(settings.dir);
    }
  } catch (const std::runtime_error& error) {
    print_warning(concat("nothing will be stored: ", error.what()));
  }
}

} // namespace

std::string hook_folder() {
  const std::string own_folder = concat(real_path("/proc/self/exe").parent_path().string(), '/');
  // The transfer program lies among the hooks.
  return is_transfer_program() ? own_folder : concat(own_folder, SYCLCACHE_HOOKS_FROM_BIN, '/');
}

std::vector<Assignment> hook_variables(const Invocation& invocation) {
  std::vector<Assignment> assignments;
  for (const Hook& hook : hooks) {
    if (const auto path = invocation.settings().wants(hook.choice) ? locate(hook) : std::nullopt) {
      add_hook(assignments, hook, *path, invocation.environment);
    }
  }
  return assignments;
}

std::vector<Assignment> cache_variables(const Invocation& invocation) {
  if (invocation.settings().mode == Mode::Off) {
    return {};
  }
  warn_if_root_is_unusable(invocation.settings());
  std::vector<Assignment> assignments = hook_variables(invocation);
  // With no hook at all, the other caches are better than none.
  if (!assignments.empty() && !invocation.has(keep_other_caches_option.name)) {
    restrain_other_caches(assignments, invocation);
  }
  const auto inherited = os::value_of(invocation.environment, "SYCLCACHE_DIR");
  const std::string root = escaped_path(invocation.settings().dir);
  if (invocation.configuration.has_fallback_mode) {
    // The root only stands in for a bad one. The program finds that out for itself, unless the bad
    // one was a flag.
    if (invocation.has("--dir")) {
      assignments.push_back({"SYCLCACHE_MODE", std::string(name_of(invocation.settings().mode))});
    }
  } else if (invocation.has("--dir") || (inherited && *inherited != root)) {
    // A relative root would be another one for each process that changes its working folder.
    assignments.push_back({"SYCLCACHE_DIR", root});
  }
  constexpr char tiers_variable[] = "SYCLCACHE_READONLY_DIRS";
  const std::vector<std::string>& roots = invocation.settings().readonly_dirs;
  const std::string tiers = escaped_path(join(roots, ":"));
  // A colon in the working folder's path would make other roots of them.
  if (split(join(roots, ":"), ":") == roots &&
      os::value_of(invocation.environment, tiers_variable).value_or(tiers) != tiers) {
    assignments.push_back({tiers_variable, tiers});
  }
  return assignments;
}

} // namespace syclcache::cli
