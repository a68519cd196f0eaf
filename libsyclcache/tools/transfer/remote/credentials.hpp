#pragma once

#include "os/environment.hpp"
#include "transfer/remote/address.hpp"

// Credentials come from the URL, from variables, and from files that variables name. Nothing else
// is consulted: no file in the home folder, and no metadata service. What is incomplete or
// unreadable is an InvalidValue, whose message holds no secret.
namespace syclcache::transfer {

/// All empty for anonymous access.
struct AwsCredentials {
  std::string key_id;
  std::string secret;
  std::string session_token;
};

AwsCredentials aws_credentials(const os::Environment& environment);

/// A user with a password, or a bearer token, or neither.
struct WebCredentials {
  std::string user;
  std::string password;
  std::string token;

  bool empty() const { return user.empty() && password.empty() && token.empty(); }
};

WebCredentials web_credentials(const Address& address, const os::Environment& environment);

} // namespace syclcache::transfer
