#include "transfer/remote/address.hpp"

#include "config/paths.hpp"
#include "config/units.hpp"
#include "os/text.hpp"
#include "os/urls.hpp"

#include <algorithm>
#include <memory>

#include <curl/curl.h>

#include <unistd.h>

namespace syclcache::transfer {
namespace {

bool is_unreserved(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '-' || letter == '.' || letter == '_' ||
         letter == '~';
}

[[noreturn]] void refuse_url(std::string_view reason) {
  throw InvalidValue(concat("the URL ", reason));
}

std::string folder_path(std::string_view path) {
  std::string folder = "/";
  for (const std::string& name : split(path, "/")) {
    if (name == "." || name == "..") {
      refuse_url("has '.' or '..' in its path. Spell the path out.");
    }
    folder += name + '/';
  }
  return folder;
}

Address parse_bucket_address(std::string_view rest) {
  const std::string_view bucket = rest.substr(0, rest.find('/'));
  if (rest.find('@') != std::string_view::npos) {
    refuse_url("has an '@'. For S3, put credentials in AWS_ACCESS_KEY_ID and "
               "AWS_SECRET_ACCESS_KEY.");
  }
  if (bucket.empty() || bucket.front() == '.' || !std::ranges::all_of(bucket, is_unreserved)) {
    refuse_url("names no bucket. Write s3://BUCKET/PREFIX, and name a server other than Amazon's "
               "in AWS_ENDPOINT_URL.");
  }
  return {
      .scheme = "s3", .host = std::string(bucket), .path = folder_path(rest.substr(bucket.size()))};
}

Address parse_web_address(const std::string& url) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), curl_url_cleanup);
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) {
    refuse_url("is malformed. Write https://HOST[:PORT]/PATH, with %-escapes for spaces and for "
               "punctuation in a password.");
  }
  const auto part = [&parsed](CURLUPart which) {
    char* text = nullptr;
    curl_url_get(parsed.get(), which, &text, 0);
    const std::unique_ptr<char, void (*)(void*)> owner(text, curl_free);
    return std::string(text != nullptr ? text : "");
  };
  // Each may be a secret: a token in a query, or the rest of a password that has a bare slash.
  if (url.find_first_of("?#") != std::string::npos ||
      part(CURLUPART_PATH).find('@') != std::string::npos) {
    refuse_url("has a '?', a '#', or an '@' in its path. It must name a folder; write those "
               "characters, and a '/' in a password, as %-escapes.");
  }
  const std::string port = part(CURLUPART_PORT);
  return {.scheme = part(CURLUPART_SCHEME),
          .host = part(CURLUPART_HOST) + (port.empty() ? "" : ':' + port),
          .path = folder_path(url_unescaped(part(CURLUPART_PATH))),
          .user = url_unescaped(part(CURLUPART_USER)),
          .password = url_unescaped(part(CURLUPART_PASSWORD))};
}

/// `rest` is what follows "file:".
std::string path_of_file_url(std::string_view rest) {
  for (const std::string_view host : {"//localhost/", "///"}) {
    if (to_lower(rest).starts_with(host)) {
      return url_unescaped(rest.substr(host.size() - 1));
    }
  }
  if (!rest.starts_with('/') || rest.starts_with("//")) {
    refuse_url("must name a folder of this machine. Write file:///PATH, or just the path.");
  }
  return url_unescaped(rest);
}

/// Whether a push to this text would create a folder where something else was meant: scp's
/// HOST:PATH, a bucket's bare name, or a key whose URL was forgotten.
bool is_doubtful_path(const std::string& text) {
  const std::size_t slash = text.find('/');
  return (slash == std::string::npos || text.find(':') < slash) &&
         ::access(text.c_str(), F_OK) != 0;
}

} // namespace

std::string Address::origin() const {
  return concat(scheme, "://", host);
}

std::string Address::shown() const {
  if (scheme == "file") {
    return path;
  }
  return origin() + (scheme == "s3" ? path : url_escaped(path, Slashes::Keep));
}

Address parse_address(std::string_view url) {
  constexpr std::string_view s3_start = "s3://";
  const std::string lower = to_lower(url);
  if (lower.starts_with(s3_start)) {
    return parse_bucket_address(url.substr(s3_start.size()));
  }
  if (!lower.starts_with("http://") && !lower.starts_with("https://")) {
    refuse_url("must start with s3://, https:// or http://.");
  }
  return parse_web_address(std::string(url));
}

Address parse_remote(std::string_view text, const os::Environment& variables) {
  constexpr std::string_view file_start = "file:";
  const std::string lower = to_lower(text);
  if (lower.starts_with("s3://") || lower.starts_with("http://") || lower.starts_with("https://")) {
    return parse_address(text);
  }
  const std::string given = lower.starts_with(file_start)
                                ? path_of_file_url(text.substr(file_start.size()))
                                : std::string(text);
  const bool is_refused = looks_like_url(given) || is_doubtful_path(given);
  const std::string path = is_refused ? "" : parse_path({given}, variables);
  if (path.empty()) {
    refuse_url("must start with s3://, https://, http:// or file://, or be a folder's path. For a "
               "new folder here, write ./NAME.");
  }
  return {.scheme = "file", .path = path.ends_with('/') ? path : path + '/'};
}

std::string url_escaped(std::string_view text, Slashes slashes) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string escaped;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (is_unreserved(letter) || (letter == '/' && slashes == Slashes::Keep)) {
      escaped += letter;
    } else {
      escaped += {'%', digits[byte / 16], digits[byte % 16]};
    }
  }
  return escaped;
}

std::string url_unescaped(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const auto byte = text.front() == '%' && text.size() >= 3
                          ? parse_unsigned(text.substr(1, 2), 16)
                          : std::nullopt;
    plain += byte ? static_cast<char>(*byte) : text.front();
    text.remove_prefix(byte ? 3 : 1);
  }
  return plain;
}

} // namespace syclcache::transfer
