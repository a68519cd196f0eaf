#pragma once

#include "key/request.hpp"
#include "os/file_watch.hpp"

#include <stdexcept>
#include <vector>

namespace syclcache {

/// Says why a source build depends on something that a key cannot hold.
class Untrackable : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// Starts the name of an embedded header among a request's headers.
inline constexpr std::string_view embedded_header_prefix = "embedded:";

/// Fills in `headers` and `keyed_options` of a request that has source and options. `embedded` are
/// the headers that the program hands over itself, under the names by which they are included.
///
/// Drivers search folders in different orders. So each included name is looked for in every folder
/// that any of them searches, and all files that are found count. A file that appears, vanishes or
/// changes in any of those places changes the key. Throws Untrackable.
void track_headers(BuildRequest& request, const std::vector<Header>& embedded = {});

/// The headers that were given to track_headers().
std::vector<Header> embedded_headers(const BuildRequest& request);

/// Whether the files are now what the request says.
bool headers_are_unchanged(const BuildRequest& request);

/// Lives for the time of a build, and tells whether the compiler can have read other headers than
/// the request says. The inputs of a link are not watched, since each has a compile of its own.
class HeaderWatch {
public:
  /// The request must outlive it.
  explicit HeaderWatch(const BuildRequest& request);

  /// Empty if it cannot have. Call it once.
  std::string why_outdated();

private:
  const BuildRequest& request_;
  std::optional<os::FileWatch> files_;
  std::string trouble_;
};

} // namespace syclcache
