#pragma once

#include "key/fields.hpp"
#include "key/request.hpp"
#include "os/file_watch.hpp"
#include "source/include_options.hpp"
#include "source/untrackable.hpp"

#include <string>
#include <string_view>
#include <vector>

// Finds the headers that a build of OpenCL C source can read, so that their content goes into the
// key.
namespace syclcache {

/// Starts the name of an embedded header among a request's headers.
inline constexpr std::string_view embedded_header_prefix = "embedded:";

/// Fills in `headers` and `keyed_options` of a request that has source and options. `embedded` are
/// the headers that the program hands over itself, under the names by which they are included.
///
/// Drivers search folders in different orders. So each included name is looked for in every folder
/// that any of them searches, and all files that are found count. A file that appears, vanishes or
/// changes in any of those places changes the key. Throws Untrackable.
void track_headers(BuildRequest& request, const std::vector<Header>& embedded = {});

/// Returns the embedded headers that were given to track_headers().
std::vector<Header> embedded_headers(const BuildRequest& request);

/// Returns whether track_headers() would still find the headers that the request holds.
bool headers_are_unchanged(const BuildRequest& request);

/// Returns why a tracked request cannot be cached under a driver's setting that adds to its options
/// or replaces them, or an empty string if it can.
std::string why_setting_untracks(const BuildRequest& request, const Field& setting);

/// Watches a request's headers during a build, to tell whether the compiler may have read other
/// content than the request holds. The inputs of a link are not watched, since each has a compile
/// of its own.
class HeaderWatch {
public:
  /// Starts to watch. The request must outlive the watch.
  explicit HeaderWatch(const BuildRequest& request);

  /// Returns why the compiler may have read other headers, or an empty string if it cannot have.
  /// Call it only once.
  std::string why_outdated();

private:
  const BuildRequest& request_;
  std::optional<os::FileWatch> files_;
  std::string error_;
};

} // namespace syclcache
