#pragma once

#include "key/fields.hpp"
#include "os/clock.hpp"

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>

// One HTTP request and its answer, through libcurl.
namespace syclcache::transfer {

/// The server cannot be reached, or does not do what we ask. The message holds no secret.
class RemoteError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// Bytes to send. They may be read more than once.
struct Body {
  std::uint64_t size = 0;
  /// Fills all of the span from that offset, or throws.
  std::function<void(std::span<char>, std::uint64_t)> read_at;
};

/// Takes the body of a successful answer as it arrives. To refuse more, it throws.
struct Receiver {
  /// Before each attempt: whatever has arrived so far is void.
  std::function<void()> begin;
  std::function<void(std::string_view)> take;
};

struct HttpRequest {
  std::string method;
  /// Without credentials.
  std::string url;
  Fields headers;
  /// For basic authentication.
  std::string user;
  std::string password;
  const Body* body = nullptr;
  const Receiver* receiver = nullptr;
  /// If set, the receiver gets no other success's body.
  std::optional<long> wanted_status;
};

struct HttpAnswer {
  /// 0 if no whole answer came; then `failure` says why.
  long status = 0;
  std::string failure;
  /// Whether the same request may well succeed later.
  bool is_transient = false;
  /// The start of a body that no receiver took. Servers quote requests in it, so never print it.
  std::string text;
  /// What the server asked for in Retry-After.
  os::Duration pause{};
  /// What the server has said in x-amz-bucket-region. It must not be trusted.
  std::string bucket_region;

  bool succeeded() const { return status >= 200 && status < 300; }
};

/// Certificates to trust in place of the system's.
struct Authorities {
  /// The variable by which the user names them.
  std::string_view variable;
  /// Empty for the system's.
  std::string file;
};

/// Keeps its connection open between requests. It follows no redirect, so credentials reach only
/// the server that the user named. One thread at a time may use it.
class HttpConnection {
public:
  /// `patience` is how long connecting, or any silence, may last.
  HttpConnection(Authorities authorities, os::Duration patience);

  /// Passes on what the body and the receiver throw, and what `check` throws, which is called at
  /// least once a second.
  HttpAnswer perform(const HttpRequest& request, os::Duration time_limit,
                     const std::function<void()>& check);

private:
  Authorities authorities_;
  os::Duration patience_;
  std::unique_ptr<void, void (*)(void*)> handle_;
};

} // namespace syclcache::transfer
