#include "transfer/remote/address.hpp"

#include "config/paths.hpp"
#include "config/units.hpp"
#include "key/fields.hpp"
#include "os/file.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <memory>
#include <system_error>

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

constexpr std::size_t max_credentials_file_size = 1 << 20;

/// The lines `name = value` under the heading `[section]`, or, for no section, above all headings.
Fields read_section(std::string_view variable, const std::string& path, std::string_view section) {
  std::optional<std::string> text;
  try {
    text = os::read_file(path, max_credentials_file_size);
  } catch (const std::runtime_error& error) {
    throw InvalidValue(concat(variable, ": ", error.what()));
  }
  if (!text) {
    throw InvalidValue(concat(variable, " names ", path, ", which does not exist."));
  }
  // Editors on Windows put it there.
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  text->erase(0, text->starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
  Fields values;
  bool is_inside = section.empty();
  for (const std::string& whole_line : split(*text, "\n")) {
    const std::string_view line = trim(whole_line);
    if (line.starts_with('[')) {
      is_inside = trim(line.substr(1, line.find(']') - 1)) == section;
    } else if (const std::size_t equals = line.find('='); is_inside && equals != line.npos) {
      values.push_back(
          {to_lower(trim(line.substr(0, equals))), std::string(trim(line.substr(equals + 1)))});
    }
  }
  return values;
}

/// Secrets that come out of a file or a vault often end with a line break.
std::string trimmed_variable(const os::Environment& environment, std::string_view name) {
  return std::string(trim(os::value_of(environment, name).value_or("")));
}

void check_fits_in_header(std::string_view value, std::string_view what) {
  if (std::ranges::any_of(value, [](char letter) { return letter <= ' ' || letter > '~'; })) {
    throw InvalidValue(
        concat(what, " has a space, a line break or a character that is not ASCII. Check how it "
                     "was copied."));
  }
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

AwsCredentials aws_credentials(const os::Environment& environment) {
  constexpr std::string_view file_variable = "AWS_SHARED_CREDENTIALS_FILE";
  AwsCredentials found{trimmed_variable(environment, "AWS_ACCESS_KEY_ID"),
                       trimmed_variable(environment, "AWS_SECRET_ACCESS_KEY"),
                       trimmed_variable(environment, "AWS_SESSION_TOKEN")};
  const auto profile = os::value_of(environment, "AWS_PROFILE");
  const auto path = os::value_of(environment, file_variable);
  if (found.key_id.empty() != found.secret.empty()) {
    throw InvalidValue("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set. Set both, "
                       "or neither for anonymous access.");
  }
  if (found.key_id.empty() && path) {
    const Fields values = read_section(file_variable, *path, profile.value_or("default"));
    found = {std::string(value_of(values, "aws_access_key_id")),
             std::string(value_of(values, "aws_secret_access_key")),
             std::string(value_of(values, "aws_session_token"))};
    if (found.key_id.empty() || found.secret.empty()) {
      throw InvalidValue(
          concat(*path, " has no aws_access_key_id and aws_secret_access_key under [",
                 profile.value_or("default"), "]. Name the profile that has them in AWS_PROFILE."));
    }
  } else if (found.key_id.empty() && profile) {
    throw InvalidValue(concat("AWS_PROFILE is set, but no file is read unless it is named. Set ",
                              file_variable, ", or unset AWS_PROFILE for anonymous access."));
  }
  check_fits_in_header(found.key_id, "the AWS access key id");
  check_fits_in_header(found.session_token, "the AWS session token");
  return found;
}

WebCredentials web_credentials(const Address& address, const os::Environment& environment) {
  constexpr std::string_view file_variable = "SYCLCACHE_HTTP_CREDENTIALS_FILE";
  WebCredentials found{trimmed_variable(environment, "SYCLCACHE_HTTP_USER"),
                       trimmed_variable(environment, "SYCLCACHE_HTTP_PASSWORD"),
                       trimmed_variable(environment, "SYCLCACHE_HTTP_TOKEN")};
  if (!address.user.empty() || !address.password.empty()) {
    return {.user = address.user,
            .password = address.password.empty() ? found.password : address.password};
  }
  if (const auto path = os::value_of(environment, file_variable); path && found.empty()) {
    const Fields values = read_section(file_variable, *path, "");
    found = {std::string(value_of(values, "user")), std::string(value_of(values, "password")),
             std::string(value_of(values, "token"))};
    if (found.empty()) {
      throw InvalidValue(concat(*path, " holds no credentials. Write the lines 'user = NAME' and "
                                       "'password = TEXT', or the line 'token = TEXT'."));
    }
  }
  if (found.user.empty() != found.password.empty() ||
      (!found.user.empty() && !found.token.empty())) {
    throw InvalidValue("for HTTP, give either a user and a password (SYCLCACHE_HTTP_USER, "
                       "SYCLCACHE_HTTP_PASSWORD) or a token (SYCLCACHE_HTTP_TOKEN).");
  }
  check_fits_in_header(found.token, "the HTTP token");
  return found;
}

} // namespace syclcache::transfer
