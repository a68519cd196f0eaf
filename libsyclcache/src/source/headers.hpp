#pragma once

#include "key/request.hpp"
#include "os/file_watch.hpp"

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

// Finds the headers that a build of OpenCL C source can read, so that their content goes into the
// key.
namespace syclcache {

/// The parts of the build options that decide which files a compiler reads.
struct IncludeOptions {
  /// The arguments of -I, -isystem, -iquote and -idirafter, in order.
  std::vector<std::string> folders;
  /// The arguments of -s, which makes Intel's compilers treat the source as the file of that path.
  std::vector<std::string> source_paths;
  /// The arguments of -include and -imacros.
  std::vector<std::string> forced_includes;
  /// The text of each -D.
  std::vector<std::string> definitions;
  /// Whether the code will record the paths of its sources.
  bool debug_info = false;
  /// The options, with each folder's path replaced by its folder_label().
  std::string with_folders_labelled;
};

/// Returns the text that stands for a search folder in a key: "$I0" for the first.
std::string folder_label(std::size_t index);

/// Parses build options. Throws Untrackable for an option that reads files in any other way, and
/// for a path that drivers would not all read alike.
IncludeOptions parse_include_options(std::string_view options);

/// Returns whether the options name no file or folder at all.
bool is_self_contained(std::string_view options);

/// The error for a source build that depends on something that a key cannot hold. Its text says
/// what.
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

/// Returns the embedded headers that were given to track_headers().
std::vector<Header> embedded_headers(const BuildRequest& request);

/// Returns whether track_headers() would still find the headers that the request holds.
bool headers_are_unchanged(const BuildRequest& request);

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
