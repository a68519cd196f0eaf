#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

// These functions build, split and parse text, and make it safe to print. That includes hiding
// credentials: a URL that is given in the wrong place may hold a password, which must not be shown
// or stored.
namespace syclcache {

/// Concatenates strings, characters and integers.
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

/// Splits the text at any of the separator characters, and leaves out empty pieces.
std::vector<std::string> split(std::string_view text, std::string_view separators);

std::string join(std::span<const std::string> pieces, std::string_view separator);

/// Converts ASCII letters to lower case, whatever the locale.
std::string to_lower(std::string_view text);

/// Returns two lower-case hexadecimal digits for each byte.
std::string to_hex(std::string_view bytes);

/// Returns whether the text is not empty and has only lower-case hexadecimal digits.
bool is_hex(std::string_view text);

/// Parses the whole text as an unsigned number. Returns nothing if it is not one.
std::optional<std::uint64_t> parse_unsigned(std::string_view text, int base = 10);

/// Returns the text in a form that is safe on one line of a terminal. Control characters, marks
/// that reverse the direction of writing, and bytes that are not UTF-8 become \xNN. The credentials
/// in a URL are hidden.
std::string printable(std::string_view text);

/// Returns " Did you mean 'X'?" with the name that is nearest to a misspelt word, or an empty
/// string if none is near.
std::string did_you_mean(std::string_view word, std::span<const std::string> names);

/// Returns the text with `***` for the user, the password and the query of each URL in it.
std::string without_credentials(std::string_view text);

/// Returns whether text that was meant as a path is a URL, or contains one with credentials.
/// `USER:PASSWORD@HOST` with no scheme counts too.
bool looks_like_url(std::string_view path);

/// Returns whether any item of a list looks like a URL. The items may be separated by `:`, `,`, `;`
/// or white space.
bool list_has_url(std::string_view list);

} // namespace syclcache
