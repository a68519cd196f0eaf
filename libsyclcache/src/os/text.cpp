#include "os/text.hpp"

#include "os/urls.hpp"

#include <algorithm>
#include <charconv>

namespace syclcache {
namespace {

constexpr std::string_view hex_digits = "0123456789abcdef";

bool is_harmless(std::uint32_t code) {
  const bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  const bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  const bool surrogate = code >= 0xd800 && code < 0xe000;
  return !control && !reorders && !surrogate && code <= 0x10ffff;
}

/// The length of the harmless UTF-8 character at the front, or 0 if there is none.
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

} // namespace syclcache
