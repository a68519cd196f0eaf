#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

// Reads the build options that decide which files a compiler of OpenCL C reads.
namespace syclcache {

/// Drivers disagree about quotes and backslashes, so these lists hold what any of them may see.
struct IncludeOptions {
  /// The arguments of -I, -isystem, -iquote and -idirafter, in order. The list is empty unless each
  /// is a plain path, or one in double quotes.
  std::vector<std::string> folders;
  /// Any further folders that some driver may take those arguments to name.
  std::set<std::string> other_folders;
  /// The arguments of -s, which makes Intel's compilers treat the source as the file of that path.
  std::vector<std::string> source_paths;
  /// The arguments of -include and -imacros.
  std::vector<std::string> forced_includes;
  /// The text of each -D. If an option may choose another language, its macros are listed too.
  std::vector<std::string> definitions;
  /// The macros that are defined at the start of the source, whichever driver builds it.
  std::set<std::string> certain_macros;
  /// Whether the code will record the paths of its sources.
  bool debug_info = false;
  /// The options, with the path of each of `folders` replaced by its folder_label().
  std::string with_folders_labelled;
};

/// Returns the text that stands for a search folder in a key: "$I0" for the first.
std::string folder_label(std::size_t index);

/// Parses build options. Throws Untrackable for an option that reads files in any other way.
IncludeOptions parse_include_options(std::string_view options);

/// Returns whether the options name no file or folder at all.
bool is_self_contained(std::string_view options);

} // namespace syclcache
