#pragma once

#include <string>
#include <string_view>

namespace syclcache::cli {

/// With a backslash before each of the `special` characters.
inline std::string with_backslashes(std::string_view text, std::string_view special) {
  std::string result;
  for (const char letter : text) {
    if (special.find(letter) != std::string_view::npos) {
      result += '\\';
    }
    result += letter;
  }
  return result;
}

/// As one word of a POSIX shell, or of zsh.
inline std::string shell_quoted(std::string_view text) {
  std::string quoted = "'";
  for (const char letter : text) {
    quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  }
  return quoted + '\'';
}

} // namespace syclcache::cli
