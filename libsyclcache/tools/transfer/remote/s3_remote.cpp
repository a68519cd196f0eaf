#include "transfer/remote/s3_remote.hpp"

#include "config/units.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"
#include "transfer/remote/address.hpp"
#include "transfer/remote/listing.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <openssl/evp.h>

namespace syclcache::transfer {
namespace {

/// A page usually has a thousand names.
constexpr int max_bucket_pages = 10'000;

constexpr std::string_view s3_ca_bundle_variable = "AWS_CA_BUNDLE";

bool is_host_label(std::string_view text) {
  return text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

/// Returns the body's SHA-256 in hexadecimal. libcurl does not hash a body that it streams. If the
/// body went unsigned, the server would store one that was damaged on its way or, without TLS, one
/// that somebody had exchanged.
std::string digest_of_body(const Body& body) {
  const auto require = [](bool has_succeeded) {
    if (!has_succeeded) {
      throw std::runtime_error("OpenSSL cannot compute SHA-256");
    }
  };
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(),
                                                                   EVP_MD_CTX_free);
  require(context && EVP_DigestInit_ex(context.get(), EVP_sha256(), nullptr) == 1);
  Buffer buffer(std::size_t{64} << 10);
  for (std::uint64_t offset = 0; offset < body.size; offset += buffer.size()) {
    const auto piece =
        buffer.span().first(std::min<std::uint64_t>(buffer.size(), body.size - offset));
    body.read_at(piece, offset);
    require(EVP_DigestUpdate(context.get(), piece.data(), piece.size()) == 1);
  }
  std::array<unsigned char, 32> digest{};
  require(EVP_DigestFinal_ex(context.get(), digest.data(), nullptr) == 1);
  return to_hex(std::string(digest.begin(), digest.end()));
}

/// The one word, such as "NoSuchKey", by which S3 names an error. The rest of its answer may quote
/// the access key and the session token.
std::string s3_error_code(const HttpResponse& response) {
  constexpr std::size_t max_code_size = 64;
  std::string code;
  try {
    XmlReader([&code](std::string_view name, std::string_view text) {
      const auto is_letter = [](char next) { return next >= 'A' && next <= 'z'; };
      if (name == "Code" && text.size() <= max_code_size && std::ranges::all_of(text, is_letter)) {
        code = text;
      }
    }).feed(response.text);
  } catch (const FormatError&) {
    // A proxy's page, say. The status has to do.
    code.clear();
  }
  return code;
}

/// Whether the error is one that the standard retry mode of Amazon's SDKs takes for transient or
/// for throttling, whatever the status. S3 sends RequestTimeout with 400.
bool has_transient_code(const HttpResponse& response) {
  constexpr std::string_view codes[] = {"BandwidthLimitExceeded",
                                        "LimitExceededException",
                                        "PriorRequestNotComplete",
                                        "ProvisionedThroughputExceededException",
                                        "RequestLimitExceeded",
                                        "RequestThrottled",
                                        "RequestThrottledException",
                                        "RequestTimeout",
                                        "RequestTimeoutException",
                                        "SlowDown",
                                        "ThrottledException",
                                        "Throttling",
                                        "ThrottlingException",
                                        "TooManyRequestsException",
                                        "TransactionInProgressException"};
  return response.status >= 400 && std::ranges::count(codes, s3_error_code(response)) > 0;
}

/// Returns the variable that names another server than Amazon's, or nothing.
std::string_view endpoint_variable(const os::Environment& environment) {
  for (const std::string_view variable : {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}) {
    if (os::value_of(environment, variable)) {
      return variable;
    }
  }
  return "";
}

class S3Remote final : public Remote {
public:
  S3Remote(const Address& address, const os::Environment& environment, const RequestLimits& limits)
      : location_(locate_bucket(address.host, environment)), prefix_(address.path.substr(1)),
        endpoint_variable_(endpoint_variable(environment)),
        credentials_(aws_credentials(environment)),
        has_key_in_variable_(os::value_of(environment, "AWS_ACCESS_KEY_ID").has_value()),
        client_(
            {s3_ca_bundle_variable, os::value_of(environment, s3_ca_bundle_variable).value_or("")},
            limits) {}

  void list(const std::string& folder, const NameVisitor& visit) override {
    std::optional<Field> position;
    for (int page = 0; page < max_bucket_pages; ++page) {
      Fields query = {{"list-type", "2"}, {"prefix", prefix_ + folder}, {"delimiter", "/"}};
      if (position) {
        query.push_back(*position);
      }
      BucketPageReader reader(visit);
      expect_success(send("GET", "", canonical_query(query), nullptr, &reader.receiver()));
      reader.finish();
      const std::optional<Field> next = reader.next_page(libcurl_can_sign_plus());
      if (!next) {
        return;
      }
      if (position && position->value == next->value) {
        break;
      }
      position = next;
    }
    throw FormatError("it does not end");
  }

  void create_folder(const std::string& /*folder*/) override {
    // S3's folders are only the beginnings of names.
  }

  bool get(const std::string& path, const Receiver& receiver) override {
    const HttpResponse response = send("GET", prefix_ + path, "", nullptr, &receiver);
    if (response.status == 404) {
      return false;
    }
    expect_success(response);
    return true;
  }

  void put(const std::string& path, const Body& body) override {
    expect_success(send("PUT", prefix_ + path, "", &body, nullptr));
  }

private:
  bool is_anonymous() const { return credentials_.key_id.empty(); }

  HttpResponse send(const std::string& method, const std::string& object, const std::string& query,
                    const Body* body, const Receiver* receiver) {
    const Address& endpoint = location_.endpoint;
    const std::string path = url_escaped(endpoint.path + object, Slashes::Keep);
    HttpRequest request{.method = method,
                        .url = concat(endpoint.origin(), path, query.empty() ? "" : "?", query),
                        .body = body,
                        .receiver = receiver};
    if (!is_anonymous()) {
      request.user = credentials_.key_id;
      request.password = credentials_.secret;
      request.s3_region = location_.region;
      request.headers = {
          {"x-amz-content-sha256", digest_of_body(body != nullptr ? *body : Body{})}};
      if (!credentials_.session_token.empty()) {
        request.headers.push_back({"x-amz-security-token", credentials_.session_token});
      }
    }
    return client_.send(request, has_transient_code);
  }

  /// Amazon redirects a request that went to another region: with 307 while the bucket is new, and
  /// with 301 from then on.
  std::string remedy_for_region(const HttpResponse& response) const {
    constexpr std::size_t max_region_size = 32;
    const std::string& region = response.bucket_region;
    const bool is_named =
        !region.empty() && region.size() <= max_region_size && is_host_label(region);
    std::string remedy =
        concat("Set AWS_REGION to the bucket's region", is_named ? ", " + region : "");
    if (response.status / 100 != 3) {
      return remedy;
    }
    if (!endpoint_variable_.empty()) {
      return concat(remedy, ", and ", endpoint_variable_, " to the server that holds the bucket");
    }
    return region == location_.region ? "The bucket may be new: try again later" : remedy;
  }

  std::string remedy_for(const HttpResponse& response, std::string_view code) const {
    if (code == "NoSuchBucket") {
      return "Create the bucket, or check its name";
    }
    if (code == "SignatureDoesNotMatch" && prefix_.find('+') != std::string::npos &&
        !libcurl_can_sign_plus()) {
      return "libcurl 8.14 to 8.18 cannot sign a prefix that has a '+'. Use another prefix, or "
             "another version of libcurl";
    }
    if (code == "RequestTimeTooSkewed") {
      return "Set this machine's clock";
    }
    if (response.status / 100 == 3 || code == "AuthorizationHeaderMalformed" ||
        code == "IllegalLocationConstraintException") {
      return remedy_for_region(response);
    }
    if (code == "ExpiredToken" || code == "TokenRefreshRequired" || code == "InvalidToken") {
      return concat(code == "InvalidToken" ? "The session token is not valid for these credentials"
                                           : "The temporary credentials have expired",
                    ". Get new ones, and put them in ",
                    has_key_in_variable_
                        ? "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN"
                        : "the file that AWS_SHARED_CREDENTIALS_FILE names");
    }
    if (code == "RequestTimeout") {
      return "The upload stalled: try fewer --jobs, or more --retries";
    }
    if (response.status == 401 || response.status == 403) {
      return is_anonymous() ? "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
                            : "Check the credentials, and what they are allowed to do";
    }
    return "";
  }

  void expect_success(const HttpResponse& response) const {
    if (response.succeeded()) {
      return;
    }
    if (response.status == 0) {
      throw RemoteError(concat(location_.endpoint.origin(), ": ", response.failure));
    }
    const std::string code = s3_error_code(response);
    const std::string remedy = remedy_for(response, code);
    const std::string named = code.empty() ? "" : concat(" (", code, ')');
    throw RemoteError(remedy.empty()
                          ? describe_response(response) + named
                          : concat("the server answers ", response.status, named, ". ", remedy));
  }

  const BucketLocation location_;
  const std::string prefix_;
  const std::string_view endpoint_variable_;
  const AwsCredentials credentials_;
  const bool has_key_in_variable_;
  HttpClient client_;
};

Address parse_endpoint(std::string_view variable, const std::string& url) {
  try {
    Address endpoint = parse_address(url);
    if (endpoint.scheme == "s3" || !endpoint.user.empty() || !endpoint.password.empty()) {
      throw InvalidValue("the URL must be that of a server, such as https://HOST:PORT, and hold "
                         "no credentials.");
    }
    return endpoint;
  } catch (const InvalidValue& error) {
    throw InvalidValue(concat(variable, ": ", error.what()));
  }
}

} // namespace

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

BucketLocation locate_bucket(const std::string& bucket, const os::Environment& environment) {
  const std::string region =
      os::value_of(environment, "AWS_REGION")
          .value_or(os::value_of(environment, "AWS_DEFAULT_REGION").value_or("us-east-1"));
  if (!is_host_label(to_lower(region))) {
    throw InvalidValue("AWS_REGION or AWS_DEFAULT_REGION is not a region, such as eu-west-1.");
  }
  if (const std::string_view variable = endpoint_variable(environment); !variable.empty()) {
    Address endpoint = parse_endpoint(variable, os::value_of(environment, variable).value_or(""));
    endpoint.path += bucket + '/';
    return {endpoint, region};
  }
  const std::string host =
      concat("s3.", region, ".amazonaws.com", region.starts_with("cn-") ? ".cn" : "");
  // Amazon's certificates do not cover a name with further dots.
  if (is_host_label(bucket)) {
    return {{"https", concat(bucket, '.', host), "/"}, region};
  }
  return {{"https", host, concat('/', bucket, '/')}, region};
}

std::unique_ptr<Remote> open_s3_remote(const Address& address, const os::Environment& environment,
                                       const RequestLimits& limits) {
  return std::make_unique<S3Remote>(address, environment, limits);
}

} // namespace syclcache::transfer
