#pragma once

#include "os/environment.hpp"

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// DPC++'s runtime is the library libsycl.so, which turns a program's images into calls of a driver.
// These functions describe an installed one.
namespace syclcache {

/// A release of Intel's DPC++, such as 2025.3.
struct DpcppRelease {
  std::uint64_t year = 0;
  std::uint64_t update = 0;

  auto operator<=>(const DpcppRelease&) const = default;
};

/// DpcppRuntime holds what is known of the runtime that will get an image.
struct DpcppRuntime {
  /// The image's file asks for the runtime by this name. It is empty if the file names none.
  std::string needed_name;
  /// The runtime really lies in this folder, which is empty if it was not found.
  std::string folder;
  /// This is true if it was found in a place where the dynamic loader would not look.
  bool is_guess = false;
  /// For a runtime that was not found, this is the release of the compiler that made the file.
  std::optional<DpcppRelease> release;
};

/// Returns whether a path or a library's name is that of a runtime.
bool names_dpcpp_runtime(std::string_view path);

/// Returns the latest release that has signed the .comment section of a program or a library.
/// Builds from DPC++'s open source sign none.
std::optional<DpcppRelease> dpcpp_release_of(const std::string& path);

/// Describes the runtime that has this path.
DpcppRuntime dpcpp_runtime_at(const std::string& path);

/// Returns the folders in which LD_LIBRARY_PATH, CMPLR_ROOT and PATH suggest looking for a runtime.
std::vector<std::string> dpcpp_library_folders(const os::Environment& environment);

} // namespace syclcache
