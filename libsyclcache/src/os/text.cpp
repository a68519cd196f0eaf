#include "os/text.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>
#include <vector>

namespace syclcache {
namespace {

constexpr std::string_view hex_digits = "0123456789abcdef";

bool is_harmless(std::uint32_t code) {
  const bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  const bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  const bool surrogate = code >= 0xd800 && code < 0xe000;
  return !control && !reorders && !surrogate && code <= 0x10ffff;
}

/// Returns the length of the UTF-8 character at the front, or 0 if it is invalid or unsafe to
/// print.
std::size_t harmless_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) {
    return is_harmless(lead) ? 1 : 0;
  }
  const std::size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc0 || lead >= 0xf8 || text.size() < length) {
    return 0;
  }
  std::uint32_t code = lead & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) {
      return 0;
    }
    code = code << 6 | (next & 0x3f);
  }
  constexpr std::uint32_t lowest_of_length[] = {0, 0, 0x80, 0x800, 0x10000};
  return code >= lowest_of_length[length] && is_harmless(code) ? length : 0;
}

/// Returns how many characters must be added, dropped or changed to turn one text into the other.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column < row.size(); ++column) {
      const std::size_t changed = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({changed, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

constexpr std::string_view scheme_end = "://";
constexpr std::string_view hidden = "***";

/// Returns whether the text starts with a port number, or with the "PORT" of our own messages.
bool starts_as_port(std::string_view text) {
  const std::string_view port = text.substr(0, text.find_first_of("/]'\",.:;)"));
  return port == "PORT" || port.find_first_not_of("0123456789") == std::string_view::npos;
}

/// Returns the length of the credentials at the start of what follows a scheme. People do not
/// escape passwords, so one may hold a slash, an '@' or a space. A user's name alone may be a
/// token.
std::size_t length_of_credentials(std::string_view rest) {
  const std::string_view word = rest.substr(0, rest.find_first_of(white_space));
  const std::size_t colon = word.find(':');
  const std::size_t slash = word.find('/');
  const std::size_t at = word.rfind('@');
  const bool has_password = colon < std::min(slash, word.find('@')) && !word.starts_with('[') &&
                            !starts_as_port(word.substr(colon + 1));
  if (!has_password) {
    return at != std::string_view::npos && (colon < at || slash > at) ? at : 0;
  }
  // It ends at the last '@' before the next URL or line. With none, the URL was cut off inside it.
  const std::size_t end = std::min(rest.find('\n'), rest.find(scheme_end, word.size()));
  const std::size_t last = rest.substr(0, end).rfind('@');
  return last != std::string_view::npos ? last : word.size();
}

bool starts_with_scheme(std::string_view text) {
  const std::size_t colon = text.find(':');
  if (colon == 0 || colon == std::string_view::npos) {
    return false;
  }
  const std::string scheme = to_lower(text.substr(0, colon));
  if (scheme == "http" || scheme == "https" || scheme == "s3") {
    // A slash may have been lost.
    return text.substr(colon).starts_with(":/");
  }
  return text.substr(colon).starts_with(scheme_end) &&
         scheme.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+-") == std::string::npos;
}

bool starts_with_login(std::string_view text) {
  const std::string_view first = text.substr(0, text.find('/'));
  const std::size_t at = first.rfind('@');
  return at != std::string_view::npos && first.find(':') < at;
}

} // namespace

std::string_view trim(std::string_view text) {
  const std::size_t first = text.find_first_not_of(white_space);
  if (first == std::string_view::npos) {
    return {};
  }
  return text.substr(first, text.find_last_not_of(white_space) - first + 1);
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  std::size_t start = text.find_first_not_of(separators);
  while (start != std::string_view::npos) {
    const std::size_t end = text.find_first_of(separators, start);
    pieces.emplace_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return pieces;
}

std::string join(std::span<const std::string> pieces, std::string_view separator) {
  std::string text;
  for (const std::string& piece : pieces) {
    if (&piece != pieces.data()) {
      text += separator;
    }
    text += piece;
  }
  return text;
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') {
      letter = static_cast<char>(letter - 'A' + 'a');
    }
  }
  return lower;
}

std::string to_hex(std::string_view bytes) {
  std::string hex(bytes.size() * 2, '\0');
  char* digit = hex.data();
  for (const char byte : bytes) {
    *digit++ = hex_digits[(byte >> 4) & 0xf];
    *digit++ = hex_digits[byte & 0xf];
  }
  return hex;
}

bool is_hex(std::string_view text) {
  // Counting has no branch, and so is several times faster on keys than a search.
  const auto is_digit = [](char digit) {
    return (digit >= '0' && digit <= '9') != (digit >= 'a' && digit <= 'f');
  };
  return !text.empty() && std::ranges::count_if(text, is_digit) == std::ssize(text);
}

std::optional<std::uint64_t> parse_unsigned(std::string_view text, int base) {
  std::uint64_t value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc{} || stop != text.data() + text.size()) {
    return std::nullopt;
  }
  return value;
}

std::string printable(std::string_view text) {
  std::string without_secrets;
  if (text.find("://") != std::string_view::npos) {
    without_secrets = without_credentials(text);
    text = without_secrets;
  }
  const auto is_plain = [](char letter) { return letter >= ' ' && letter <= '~'; };
  std::string safe(text.begin(), std::ranges::find_if_not(text, is_plain));
  text.remove_prefix(safe.size());
  while (!text.empty()) {
    const std::size_t length = harmless_length(text);
    safe += length > 0 ? std::string(text.substr(0, length)) : "\\x" + to_hex(text.substr(0, 1));
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return safe;
}

std::string did_you_mean(std::string_view word, std::span<const std::string> names) {
  const std::string lower = to_lower(word);
  // Two edits cover a swapped pair of letters; long names get one more.
  std::size_t best_distance = word.size() < 8 ? 3 : 4;
  const std::string* best = nullptr;
  for (const std::string& name : names) {
    const std::size_t distance = edit_distance(lower, to_lower(name));
    // Among equals, a name with the same letters wins: two of them were probably swapped.
    const bool wins_tie = best != nullptr && distance == best_distance &&
                          std::is_permutation(name.begin(), name.end(), lower.begin(), lower.end());
    if ((distance < best_distance || wins_tie) && distance < name.size()) {
      best_distance = distance;
      best = &name;
    }
  }
  return best != nullptr ? concat(" Did you mean '", *best, "'?") : "";
}

std::string without_credentials(std::string_view text) {
  std::string result;
  for (std::size_t found = text.find(scheme_end); found != std::string_view::npos;
       found = text.find(scheme_end)) {
    result += text.substr(0, found + scheme_end.size());
    text.remove_prefix(found + scheme_end.size());
    // This keeps the work linear in a text that is full of schemes.
    constexpr std::size_t longest_url = 4096;
    if (const std::size_t length = length_of_credentials(text.substr(0, longest_url))) {
      result += hidden;
      text.remove_prefix(length);
    }
    const std::string_view start = text.substr(0, longest_url);
    const std::string_view word = start.substr(0, start.find_first_of(" \t\r\n'\""));
    if (const std::size_t query = word.find('?'); word.find('=', query) != std::string_view::npos) {
      result.append(word.substr(0, query + 1)).append(hidden);
      text.remove_prefix(word.size());
    }
  }
  return result.append(text);
}

bool looks_like_url(std::string_view path) {
  path.remove_prefix(std::min(path.find_first_not_of(" \t\"'<"), path.size()));
  return starts_with_scheme(path) || starts_with_login(path) || without_credentials(path) != path;
}

bool list_has_url(std::string_view list) {
  for (std::size_t end = list.find(":/"); end != std::string_view::npos;
       end = list.find(":/", end + 1)) {
    // With no separator before it, the item starts at 0.
    const std::size_t start = list.substr(0, end).find_last_of(":,; \t\n\"'[") + 1;
    if (starts_with_scheme(list.substr(start))) {
      return true;
    }
  }
  return looks_like_url(list);
}

} // namespace syclcache
