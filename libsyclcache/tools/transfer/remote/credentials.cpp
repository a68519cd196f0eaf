#include "transfer/remote/credentials.hpp"

#include "config/units.hpp"
#include "key/fields.hpp"
#include "os/file.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <system_error>

namespace syclcache::transfer {
namespace {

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
