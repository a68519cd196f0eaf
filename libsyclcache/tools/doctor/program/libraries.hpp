#pragma once

#include "key/key.hpp"
#include "os/environment.hpp"

#include <set>
#include <string>

namespace syclcache::doctor {

/// What a process has loaded of one API.
struct ApiLibraries {
  std::set<std::string> loaders;
  std::set<std::string> drivers;
  /// Whether it has the part of the hook that holds the cache: the layer, or Level Zero's worker.
  bool has_hook = false;
};

struct Libraries {
  ApiLibraries opencl;
  ApiLibraries level_zero;
  bool has_preload = false;
  bool has_musl = false;

  const ApiLibraries& of(Api api) const { return api == Api::OpenCl ? opencl : level_zero; }
  bool has_any_api() const;
};

/// Recognises loaders, drivers and hooks by the names of their files.
class LibraryNames {
public:
  /// Beside the well-known OpenCL drivers, it knows those that are registered with the loader.
  explicit LibraryNames(const os::Environment& variables);

  /// Adds what it recognises in the text of /proc/PID/maps.
  void add_mapped(std::string_view maps, Libraries& libraries) const;

private:
  void add_file(std::string_view path, Libraries& libraries) const;

  /// Each is the name of a file up to its first dot.
  std::set<std::string, std::less<>> opencl_drivers_;
};

} // namespace syclcache::doctor
