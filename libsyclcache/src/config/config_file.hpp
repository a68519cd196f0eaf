#pragma once

#include <cstddef>
#include <string>
#include <vector>

// This header parses a config file into lines. It does not know what the settings mean.
namespace syclcache {

/// Describes a line of a config file that is neither empty nor a comment.
struct ConfigLine {
  std::size_t number = 0;
  /// This is the setting's name in lower case, or the first word of a line that cannot be parsed.
  std::string name;
  /// This is the value, spelt as it would be in an environment variable. A list's items are joined
  /// by ':'.
  std::string value;
  /// If the line cannot be parsed, this gives the cause and the remedy.
  std::string problem;
};

/// Reads `NAME = VALUE` lines, with values as ccache or TOML spells them. Returns no lines if the
/// file does not exist. Throws if the file as a whole cannot be read.
std::vector<ConfigLine> read_config_file(const std::string& path);

} // namespace syclcache
