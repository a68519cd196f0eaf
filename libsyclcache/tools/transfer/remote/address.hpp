#pragma once

#include "os/environment.hpp"

#include <string>
#include <string_view>

// These functions find out where a remote is, and which credentials go with it. A remote is a
// bucket, a web server or a folder through which machines share entries.
//
// Credentials come from the URL, from variables, and from files that variables name. Nothing else
// is consulted: no file in the home folder, and no metadata service. Incomplete or unreadable
// credentials cause an InvalidValue, whose message holds no secret.
namespace syclcache::transfer {

/// Address is a parsed URL. Its credentials are kept apart, so that the rest can be printed.
struct Address {
  /// "s3", "http", "https", or "file" for a folder.
  std::string scheme;
  /// The host, with the port if one was given. For S3, this is the bucket.
  std::string host;
  /// The path, unescaped. It starts and ends with a slash.
  std::string path;
  std::string user;
  std::string password;

  /// Returns the scheme and the host, as in "https://host:8443".
  std::string origin() const;
  /// Returns a folder's path, or the URL without credentials. This is the only form that may be
  /// printed.
  std::string shown() const;
};

/// Parses an s3, http or https URL. Throws InvalidValue, whose message never repeats the text.
Address parse_address(std::string_view url);

/// Parses what parse_address() does, or a folder as a path or a file:// URL. Throws InvalidValue.
Address parse_remote(std::string_view text, const os::Environment& variables);

enum class Slashes { Keep, Escape };

/// Escapes all but the characters that RFC 3986 calls unreserved, as S3's signatures require.
std::string url_escaped(std::string_view text, Slashes slashes);

/// Decodes %-escapes. A '%' that starts no escape stays as it is.
std::string url_unescaped(std::string_view text);

/// AwsCredentials holds the keys for S3. All are empty for anonymous access.
struct AwsCredentials {
  std::string key_id;
  std::string secret;
  std::string session_token;
};

AwsCredentials aws_credentials(const os::Environment& environment);

/// WebCredentials holds a user with a password, or a bearer token, or neither.
struct WebCredentials {
  std::string user;
  std::string password;
  std::string token;

  bool empty() const { return user.empty() && password.empty() && token.empty(); }
};

WebCredentials web_credentials(const Address& address, const os::Environment& environment);

} // namespace syclcache::transfer
