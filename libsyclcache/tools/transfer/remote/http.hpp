#pragma once

#include "key/fields.hpp"
#include "os/clock.hpp"

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

// This is the HTTP client of the remotes. It is built on libcurl.
namespace syclcache::transfer {

/// RemoteError is thrown when a remote cannot be reached, or does not do what we ask. Its message
/// holds no secret.
class RemoteError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// Body supplies the bytes of an upload. They may be read more than once.
struct Body {
  std::uint64_t size = 0;
  /// Fills all of the span from that offset, or throws.
  std::function<void(std::span<char>, std::uint64_t)> read_at;
};

/// Receiver takes the body of a successful response as it arrives.
struct Receiver {
  /// This is called before each attempt. The receiver must discard what has arrived so far.
  std::function<void()> begin;
  /// Takes the next piece of the body. Returns false to end the download, which is no error.
  std::function<bool(std::string_view)> take;
};

/// HttpRequest describes one request. Its body and its receiver are optional.
struct HttpRequest {
  std::string method;
  /// The URL, without credentials.
  std::string url;
  Fields headers;
  /// The credentials for basic authentication or, with `s3_region`, the access key and its secret.
  std::string user;
  std::string password;
  /// If this is set, libcurl signs the request and all its headers with AWS Signature Version 4.
  /// Version 7.88 signs the path and the query as they are written, so both must be in canonical
  /// form already. It also leaves the header x-amz-content-sha256 to the caller.
  std::optional<std::string> s3_region;
  const Body* body = nullptr;
  const Receiver* receiver = nullptr;
  /// If this is set, the receiver gets the body only of a response with this status.
  std::optional<long> wanted_status;
};

/// HttpResponse is the server's response, or the reason why there was none.
struct HttpResponse {
  /// The status, or 0 if no whole response came; then `failure` says why.
  long status = 0;
  std::string failure;
  /// Whether the same request may well succeed later.
  bool is_transient = false;
  /// The start of a body that no receiver took. Servers quote requests in it, so never print it.
  std::string text;
  /// The delay that the server asked for in Retry-After.
  os::Duration pause{};
  /// The header x-amz-bucket-region. It must not be trusted.
  std::string bucket_region;

  bool succeeded() const { return status >= 200 && status < 300; }
};

/// Returns false for libcurl 8.14 to 8.18, which sign a '+' in a query as a space, however it is
/// escaped. The server then refuses the signature.
bool libcurl_can_sign_plus();

/// CaBundle names the certificate authorities to trust in place of the system's.
struct CaBundle {
  /// The environment variable in which the user names the file.
  std::string_view variable;
  /// The file, or an empty string to trust the system's authorities.
  std::string file;
};

/// HttpConnection makes requests, and keeps its connection open between them. It follows no
/// redirect, so credentials reach only the server that the user named. One thread at a time may use
/// it.
class HttpConnection {
public:
  /// `timeout` is how long connecting, or any silence, may last.
  HttpConnection(CaBundle ca_bundle, os::Duration timeout);

  /// Makes one attempt at the request, and calls `check` at least once a second meanwhile. Passes
  /// on whatever the body, the receiver or `check` throws.
  HttpResponse perform(const HttpRequest& request, os::Duration time_limit,
                       const std::function<void()>& check);

private:
  CaBundle ca_bundle_;
  os::Duration timeout_;
  std::unique_ptr<void, void (*)(void*)> handle_;
};

/// RequestLimits says when to give up on a server.
struct RequestLimits {
  /// How long connecting, or any silence afterwards, may last.
  os::Duration timeout = std::chrono::seconds(20);
  /// How often each request is repeated after its first attempt.
  std::uint64_t retries = 4;
  /// How long all requests may take together.
  os::Duration time_limit = os::Duration::max();
};

/// HttpClient makes requests from any number of threads, and repeats those whose failure is
/// transient.
class HttpClient {
public:
  HttpClient(CaBundle ca_bundle, const RequestLimits& limits)
      : ca_bundle_(std::move(ca_bundle)), limits_(limits) {}

  /// Returns the response to the last attempt, whatever its status. Throws Interrupted, or a
  /// RemoteError once the time limit is up. `says_to_retry` recognises transient failures that the
  /// status alone does not show.
  HttpResponse send(const HttpRequest& request,
                    bool (*says_to_retry)(const HttpResponse&) = nullptr);

private:
  os::Duration time_left() const { return limits_.time_limit - watch_.elapsed(); }
  void check_may_go_on() const;
  void pause(os::Duration duration) const;
  HttpConnection take_connection();

  const CaBundle ca_bundle_;
  const RequestLimits limits_;
  const os::Stopwatch watch_;
  std::mutex mutex_;
  std::vector<HttpConnection> idle_;
};

/// Describes a failed response, as in "the server answers 503", or says why none came. A status
/// that means the same on every kind of server comes with its remedy.
std::string describe_response(const HttpResponse& response);

} // namespace syclcache::transfer
