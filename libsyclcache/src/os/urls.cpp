#include "os/urls.hpp"

#include "os/text.hpp"

#include <algorithm>

namespace syclcache {
namespace {

constexpr std::string_view scheme_end = "://";
constexpr std::string_view hidden = "***";

/// Whether this is a port, or what our own messages write in the place of one.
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
