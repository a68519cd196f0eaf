#pragma once

#include <string>
#include <string_view>

namespace syclcache {

/// What stands after the `=` in a config file.
struct ConfigValue {
  enum class Kind {
    /// Nothing stands there, or only a comment.
    Absent,
    /// It is `true` or `false`, with no quotes.
    Truth,
    Other,
  };

  Kind kind = Kind::Other;
  /// The value without its quotes and escapes. A list's items are joined by ':'.
  std::string text;
};

/// Removes a value from the front of the text: words with no quotes, or one of TOML's strings,
/// whole numbers or lists. Only a comment may follow it on its last line. Throws InvalidValue,
/// whose message never repeats the value.
ConfigValue take_config_value(std::string_view& text);

} // namespace syclcache
