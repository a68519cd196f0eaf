#include "transfer/remote/signature.hpp"

#include "os/text.hpp"

#include <algorithm>
#include <ctime>
#include <stdexcept>

#include <openssl/evp.h>
#include <openssl/hmac.h>

namespace syclcache::transfer {
namespace {

constexpr std::size_t sha256_size = 32;

void check_openssl(bool has_succeeded) {
  if (!has_succeeded) {
    throw std::runtime_error("OpenSSL cannot compute SHA-256");
  }
}

std::string hmac_sha256(std::string_view key, std::string_view text) {
  std::string code(sha256_size, '\0');
  check_openssl(HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
                     reinterpret_cast<const unsigned char*>(text.data()), text.size(),
                     reinterpret_cast<unsigned char*>(code.data()), nullptr) != nullptr);
  return code;
}

/// "20130524T000000Z".
std::string signing_time(os::Time time) {
  const std::time_t seconds =
      std::chrono::duration_cast<std::chrono::seconds>(time.time_since_epoch()).count();
  std::tm parts{};
  char text[32] = {};
  std::strftime(text, sizeof text, "%Y%m%dT%H%M%SZ", ::gmtime_r(&seconds, &parts));
  return text;
}

} // namespace

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  check_openssl(context_ && EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) == 1);
}

Sha256& Sha256::add(std::string_view bytes) {
  check_openssl(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
  return *this;
}

std::string Sha256::hex() {
  std::string digest(sha256_size, '\0');
  check_openssl(EVP_DigestFinal_ex(context_.get(), reinterpret_cast<unsigned char*>(digest.data()),
                                   nullptr) == 1);
  return to_hex(digest);
}

std::string canonical_query(const Fields& parameters) {
  std::vector<std::pair<std::string, std::string>> escaped;
  for (const auto& [name, value] : parameters) {
    escaped.emplace_back(url_escaped(name, Slashes::Escape), url_escaped(value, Slashes::Escape));
  }
  std::ranges::sort(escaped);
  std::string query;
  for (const auto& [name, value] : escaped) {
    query += concat(query.empty() ? "" : "&", name, '=', value);
  }
  return query;
}

Fields signed_headers(const RequestToSign& request, const AwsCredentials& credentials,
                      std::string_view region, os::Time time) {
  constexpr std::string_view algorithm = "AWS4-HMAC-SHA256";
  const std::string moment = signing_time(time);
  // Sorted by name, as the signature wants them.
  Fields headers = {{"host", std::string(request.host)},
                    {"x-amz-content-sha256", std::string(request.body_digest)},
                    {"x-amz-date", moment}};
  if (!credentials.session_token.empty()) {
    headers.push_back({"x-amz-security-token", credentials.session_token});
  }
  std::string lines;
  std::string names;
  for (const auto& [name, value] : headers) {
    lines += concat(name, ':', value, '\n');
    names += concat(names.empty() ? "" : ";", name);
  }
  const std::string canonical = concat(request.method, '\n', request.path, '\n', request.query,
                                       '\n', lines, '\n', names, '\n', request.body_digest);

  const std::string scope_parts[] = {moment.substr(0, moment.find('T')), std::string(region), "s3",
                                     "aws4_request"};
  const std::string scope = join(scope_parts, "/");
  std::string key = "AWS4" + credentials.secret;
  for (const std::string& part : scope_parts) {
    key = hmac_sha256(key, part);
  }
  const std::string signature = to_hex(hmac_sha256(
      key, concat(algorithm, '\n', moment, '\n', scope, '\n', Sha256().add(canonical).hex())));
  headers.push_back(
      {"authorization", concat(algorithm, " Credential=", credentials.key_id, '/', scope,
                               ",SignedHeaders=", names, ",Signature=", signature)});
  return headers;
}

} // namespace syclcache::transfer
