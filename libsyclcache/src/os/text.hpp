#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace syclcache {

/// Joins strings, characters and integers.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  const auto append = [&text]<class Part>(const Part& part) {
    if constexpr (std::is_integral_v<Part> && !std::is_same_v<Part, char>) {
      text += std::to_string(part);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

inline constexpr std::string_view white_space = " \t\n\r\f\v";

std::string_view trim(std::string_view text);

/// The pieces between any of the separators. Empty pieces are left out.
std::vector<std::string> split(std::string_view text, std::string_view separators);

std::string join(std::span<const std::string> pieces, std::string_view separator);

/// ASCII only, whatever the locale.
std::string to_lower(std::string_view text);

/// Two lower-case digits for each byte.
std::string to_hex(std::string_view bytes);

/// Whether the text is made of lower-case hexadecimal digits and is not empty.
bool is_hex(std::string_view text);

/// The whole text as a number with no sign, or nothing.
std::optional<std::uint64_t> parse_unsigned(std::string_view text, int base = 10);

/// Text that is safe on one line of a terminal: control characters, the marks that reverse the
/// direction of writing, and bytes that are not UTF-8 become \xNN. The credentials in a URL
/// are hidden.
std::string printable(std::string_view text);

} // namespace syclcache
