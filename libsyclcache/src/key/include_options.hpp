#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace syclcache {

/// What build options say about the files that a compiler reads.
struct IncludeOptions {
  /// From -I, -isystem, -iquote and -idirafter, in order.
  std::vector<std::string> folders;
  /// From -s, with which Intel's compilers take the source for the file of that path.
  std::vector<std::string> source_paths;
  /// From -include and -imacros.
  std::vector<std::string> forced_includes;
  /// The text of each -D.
  std::vector<std::string> definitions;
  /// Whether the code will record the paths of its sources.
  bool debug_info = false;
  /// The options, with each folder's path replaced by its folder_label().
  std::string with_folders_labelled;
};

/// "$I0" for the first folder.
std::string folder_label(std::size_t index);

/// Throws Untrackable (key/headers.hpp) for an option that reads files in any other way, or a path
/// that drivers would not all read alike.
IncludeOptions parse_include_options(std::string_view options);

/// Whether the options name no file or folder at all.
bool is_self_contained(std::string_view options);

} // namespace syclcache
