#pragma once

#include <string>
#include <string_view>

namespace syclcache::transfer {

/// A URL, taken apart so that the credentials in it need never travel with the rest.
struct Address {
  /// "s3", "http" or "https".
  std::string scheme;
  /// With the port, if one was given. For S3, the bucket.
  std::string host;
  /// Not escaped. It starts and ends with a slash.
  std::string path;
  std::string user;
  std::string password;

  /// "https://host:8443".
  std::string origin() const;
  /// The URL without credentials, which is the only form that may be printed.
  std::string shown() const;
};

/// Throws InvalidValue, whose message never repeats the text.
Address parse_address(std::string_view url);

enum class Slashes { Keep, Escape };

/// Leaves only the characters that RFC 3986 calls unreserved, as signatures require.
std::string url_escaped(std::string_view text, Slashes slashes);

/// A '%' that starts no escape stays as it is.
std::string url_unescaped(std::string_view text);

} // namespace syclcache::transfer
