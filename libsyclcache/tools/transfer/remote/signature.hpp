#pragma once

#include "key/fields.hpp"
#include "os/clock.hpp"
#include "transfer/remote/credentials.hpp"

#include <memory>

struct evp_md_ctx_st;

// AWS Signature Version 4, for S3. libcurl has its own, but that of Debian 12 signs a query as it
// is written, not in canonical form, and does not send the body's hash, which S3 requires.
namespace syclcache::transfer {

class Sha256 {
public:
  Sha256();
  Sha256& add(std::string_view bytes);
  /// Call it once.
  std::string hex();

private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

/// Escaped and sorted. A URL that spells its query so leaves the server no room to differ.
std::string canonical_query(const Fields& parameters);

struct RequestToSign {
  std::string_view method;
  std::string_view host;
  /// Both as the URL has them.
  std::string_view path;
  std::string_view query;
  /// From Sha256.
  std::string_view body_digest;
};

/// The headers to send, with `host` and `authorization` among them.
Fields signed_headers(const RequestToSign& request, const AwsCredentials& credentials,
                      std::string_view region, os::Time time);

} // namespace syclcache::transfer
