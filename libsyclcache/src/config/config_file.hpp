#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace syclcache {

/// A line of a config file that is neither empty nor a comment.
struct ConfigLine {
  std::size_t number = 0;
  /// The setting's name, in lower case. For a bad line it is the first word.
  std::string name;
  /// The value, spelt as it would be in a variable. A list's items are joined by ':'.
  std::string value;
  /// The cause and the remedy, if the line cannot be read.
  std::string problem;
};

/// Reads `NAME = VALUE` lines, with values as ccache or TOML spells them. Returns none if there is
/// no such file. Throws if the file as a whole cannot be read.
std::vector<ConfigLine> read_config_file(const std::string& path);

} // namespace syclcache
