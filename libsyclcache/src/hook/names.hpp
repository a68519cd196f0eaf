#pragma once

#include <string_view>

// The file names of the hooks, which are the libraries that put the cache between an unchanged
// program and its driver.

namespace syclcache {

/// Says how a hook gets into a process.
struct HookName {
  std::string_view file;
  /// The environment variable that lists the libraries to load, including the hook.
  std::string_view variable;
  /// The characters at which that loader splits the list.
  std::string_view separators;

  /// Returns whether an item of the list is a copy of the hook, in whatever folder.
  bool is_named_by(std::string_view item) const { return item.substr(item.rfind('/') + 1) == file; }
};

inline constexpr HookName opencl_hook{"libsyclcache-opencl-layer.so", "OPENCL_LAYERS", ":"};
inline constexpr HookName level_zero_hook{"libsyclcache-level-zero-preload.so", "LD_PRELOAD", ": "};

/// The part of the Level Zero hook that the preloaded one opens from its own folder.
inline constexpr std::string_view level_zero_worker_file = "libsyclcache-level-zero-worker.so";

} // namespace syclcache
