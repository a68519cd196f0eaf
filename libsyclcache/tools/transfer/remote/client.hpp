#pragma once

#include "transfer/remote/http.hpp"

#include <mutex>
#include <optional>
#include <vector>

namespace syclcache::transfer {

/// How long we bear with a server.
struct Patience {
  /// For connecting, and for any silence afterwards.
  os::Duration timeout = std::chrono::seconds(20);
  /// For each request, after its first attempt.
  std::uint64_t retries = 4;
  /// For all requests together.
  os::Duration time_limit = os::Duration::max();
};

/// Makes requests from any number of threads, and repeats those that fail for a passing reason.
class HttpClient {
public:
  HttpClient(Authorities authorities, const Patience& patience)
      : authorities_(std::move(authorities)), patience_(patience) {}

  /// `make_request` is called for each attempt, since a signature grows old. Returns the last
  /// answer, whatever it is. Throws Interrupted, or a RemoteError once the time limit is up.
  /// `says_to_retry` recognises the passing failures that their status does not show.
  HttpAnswer send(const std::function<HttpRequest()>& make_request,
                  bool (*says_to_retry)(const HttpAnswer&) = nullptr);

private:
  os::Duration time_left() const { return patience_.time_limit - watch_.elapsed(); }
  void check_may_go_on() const;
  void pause(os::Duration duration) const;
  HttpConnection take_connection();

  const Authorities authorities_;
  const Patience patience_;
  const os::Stopwatch watch_;
  std::mutex mutex_;
  std::vector<HttpConnection> idle_;
};

/// For an answer that is no success: "the server answers 503", or why there is no answer. A status
/// whose meaning is the same for every kind of server comes with its remedy.
std::string describe_answer(const HttpAnswer& answer);

} // namespace syclcache::transfer
