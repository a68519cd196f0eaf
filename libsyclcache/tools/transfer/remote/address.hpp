#pragma once

#include "os/environment.hpp"

#include <string>
#include <string_view>

namespace syclcache::transfer {

/// A URL, taken apart so that the credentials in it need never travel with the rest.
struct Address {
  /// "s3", "http", "https", or "file" for a folder.
  std::string scheme;
  /// With the port, if one was given. For S3, the bucket.
  std::string host;
  /// Not escaped. It starts and ends with a slash.
  std::string path;
  std::string user;
  std::string password;

  /// "https://host:8443".
  std::string origin() const;
  /// A folder's path, or the URL without credentials, which is the only form that may be printed.
  std::string shown() const;
};

/// Throws InvalidValue, whose message never repeats the text.
Address parse_address(std::string_view url);

/// Takes a folder too, as a path or a file:// URL. Throws InvalidValue.
Address parse_remote(std::string_view text, const os::Environment& variables);

enum class Slashes { Keep, Escape };

/// Leaves only the characters that RFC 3986 calls unreserved, as signatures require.
std::string url_escaped(std::string_view text, Slashes slashes);

/// A '%' that starts no escape stays as it is.
std::string url_unescaped(std::string_view text);

} // namespace syclcache::transfer
