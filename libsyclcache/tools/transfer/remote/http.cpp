#include "transfer/remote/http.hpp"

#include "config/units.hpp"
#include "os/log.hpp"
#include "os/machine.hpp"
#include "os/signals.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <climits>
#include <thread>

#include <curl/curl.h>

namespace syclcache::transfer {
namespace {

constexpr std::size_t max_error_text_size = 64 << 10;

/// In bytes a second. A server that trickles more slowly than this has in effect stalled.
constexpr long least_transfer_speed = 256;

/// Exchange is the state of one attempt, on which libcurl's callbacks work.
struct Exchange {
  CURL* handle;
  const HttpRequest& request;
  const std::function<void()>& check;
  HttpResponse response;
  std::uint64_t sent = 0;
  bool has_had_enough = false;
  std::exception_ptr failure;

  long status() const {
    long code = 0;
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &code);
    return code;
  }

  /// No exception may pass through libcurl, which is C.
  template <class Step>
  bool attempt(const Step& step) noexcept {
    try {
      step();
      return true;
    } catch (...) {
      failure = std::current_exception();
      return false;
    }
  }
};

std::size_t on_body_received(char* bytes, std::size_t /*one*/, std::size_t count, void* context) {
  Exchange& exchange = *static_cast<Exchange*>(context);
  const bool is_taken = exchange.attempt([&] {
    const long status = exchange.status();
    if (exchange.request.receiver != nullptr && status / 100 == 2 &&
        status == exchange.request.wanted_status.value_or(status)) {
      exchange.has_had_enough = !exchange.request.receiver->take({bytes, count});
    } else {
      exchange.response.text.append(bytes, count);
      exchange.has_had_enough = exchange.response.text.size() > max_error_text_size;
    }
  });
  return is_taken && !exchange.has_had_enough ? count : 0;
}

std::size_t on_header_received(char* bytes, std::size_t /*one*/, std::size_t count, void* context) {
  Exchange& exchange = *static_cast<Exchange*>(context);
  const bool is_taken = exchange.attempt([&] {
    constexpr std::string_view name = "x-amz-bucket-region:";
    const std::string_view line(bytes, count);
    if (to_lower(line.substr(0, name.size())) == name) {
      exchange.response.bucket_region = trim(line.substr(name.size()));
    }
  });
  return is_taken ? count : 0;
}

std::size_t on_body_wanted(char* bytes, std::size_t /*one*/, std::size_t room, void* context) {
  Exchange& exchange = *static_cast<Exchange*>(context);
  const Body& body = *exchange.request.body;
  const std::size_t count = std::min<std::uint64_t>(room, body.size - exchange.sent);
  if (!exchange.attempt([&] { body.read_at({bytes, count}, exchange.sent); })) {
    return CURL_READFUNC_ABORT;
  }
  exchange.sent += count;
  return count;
}

/// libcurl starts again by itself when a connection that it kept turns out to be closed.
int on_rewind(void* context, curl_off_t offset, int /*from_start*/) {
  static_cast<Exchange*>(context)->sent = offset;
  return CURL_SEEKFUNC_OK;
}

int on_tick(void* context, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  Exchange& exchange = *static_cast<Exchange*>(context);
  return exchange.attempt(exchange.check) ? 0 : 1;
}

using HeaderList = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

HeaderList header_list(const HttpRequest& request) {
  HeaderList list(nullptr, curl_slist_free_all);
  const auto append = [&list](const std::string& line) {
    curl_slist* head = curl_slist_append(list.get(), line.c_str());
    if (head == nullptr) {
      throw std::bad_alloc();
    }
    if (!list) {
      list.reset(head);
    }
  };
  // Waiting for "100 Continue" would cost each upload a round trip. But libcurl 7.88 would sign
  // this line, which it does not send, so a signed upload keeps the header and just does not wait.
  if (!request.s3_region) {
    append("Expect:");
  }
  for (const auto& [name, value] : request.headers) {
    append(concat(name, ": ", value));
  }
  return list;
}

/// libcurl takes 0 for no limit, and counts milliseconds in an int.
template <class Unit>
long limit_in(os::Duration duration) {
  constexpr os::Duration longest = std::chrono::days(20);
  return std::max<long>(std::chrono::duration_cast<Unit>(std::min(duration, longest)).count(), 1);
}

bool is_transient_status(long status) {
  // 501, 505 and 507 say what the server cannot do, which will not change.
  return status == 408 || status == 429 ||
         (status >= 500 && status != 501 && status != 505 && status != 507);
}

bool is_transient_failure(CURLcode code) {
  constexpr CURLcode transient[] = {CURLE_COULDNT_RESOLVE_HOST, CURLE_COULDNT_RESOLVE_PROXY,
                                    CURLE_COULDNT_CONNECT,      CURLE_OPERATION_TIMEDOUT,
                                    CURLE_SSL_CONNECT_ERROR,    CURLE_GOT_NOTHING,
                                    CURLE_SEND_ERROR,           CURLE_RECV_ERROR,
                                    CURLE_PARTIAL_FILE,         CURLE_HTTP2,
                                    CURLE_HTTP2_STREAM};
  return std::ranges::count(transient, code) > 0;
}

/// libcurl's longer messages are not used, since some quote a proxy's URL with its password.
std::string describe_failure(CURLcode code, const CaBundle& ca_bundle) {
  switch (code) {
  case CURLE_PEER_FAILED_VERIFICATION:
    return concat("its certificate is not trusted, has expired or is for another name. If the site "
                  "has its own authority, name that one's certificate in ",
                  ca_bundle.variable);
  case CURLE_SSL_CACERT_BADFILE:
    return concat("the certificates to trust cannot be read. Check ", ca_bundle.variable);
  case CURLE_OPERATION_TIMEDOUT:
    return "it did not answer in time";
  case CURLE_COULDNT_CONNECT:
    return "no connection can be made to it";
  default:
    return curl_easy_strerror(code);
  }
}

CURL* new_curl_handle() {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  CURL* handle = started == CURLE_OK ? curl_easy_init() : nullptr;
  if (handle == nullptr) {
    throw RemoteError("libcurl cannot be started");
  }
  return handle;
}

constexpr os::Duration first_retry_pause = std::chrono::milliseconds(250);
constexpr os::Duration longest_retry_pause = std::chrono::seconds(10);

/// Returns between half of the pause and all of it, so that a thousand nodes that failed together
/// do not return together.
os::Duration with_jitter(os::Duration pause) {
  const os::Duration half = pause / 2;
  return half + os::Duration(os::random_number() % half.count());
}

} // namespace

bool libcurl_can_sign_plus() {
  const unsigned version = curl_version_info(CURLVERSION_NOW)->version_num;
  return version < CURL_VERSION_BITS(8, 14, 0) || version >= CURL_VERSION_BITS(8, 19, 0);
}

HttpConnection::HttpConnection(CaBundle ca_bundle, os::Duration timeout)
    : ca_bundle_(std::move(ca_bundle)), timeout_(timeout),
      handle_(new_curl_handle(), curl_easy_cleanup) {}

HttpResponse HttpConnection::perform(const HttpRequest& request, os::Duration time_limit,
                                     const std::function<void()>& check) {
  using std::chrono::milliseconds;
  CURL* handle = handle_.get();
  Exchange exchange{handle, request, check};
  const HeaderList headers = header_list(request);
  const auto set = [handle](CURLoption option, auto value) {
    if (const CURLcode code = curl_easy_setopt(handle, option, value); code != CURLE_OK) {
      throw RemoteError(concat("libcurl refuses a request: ", curl_easy_strerror(code)));
    }
  };

  curl_easy_reset(handle);
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_USERAGENT, "syclcache");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_TIMEOUT_MS, limit_in<milliseconds>(time_limit));
  set(CURLOPT_CONNECTTIMEOUT_MS, limit_in<milliseconds>(timeout_));
  set(CURLOPT_LOW_SPEED_TIME, limit_in<std::chrono::seconds>(timeout_));
  set(CURLOPT_LOW_SPEED_LIMIT, least_transfer_speed);
  set(CURLOPT_WRITEFUNCTION, on_body_received);
  set(CURLOPT_WRITEDATA, &exchange);
  set(CURLOPT_HEADERFUNCTION, on_header_received);
  set(CURLOPT_HEADERDATA, &exchange);
  set(CURLOPT_XFERINFOFUNCTION, on_tick);
  set(CURLOPT_XFERINFODATA, &exchange);
  set(CURLOPT_NOPROGRESS, 0L);
  if (!ca_bundle_.file.empty()) {
    set(CURLOPT_CAINFO, ca_bundle_.file.c_str());
    curl_easy_setopt(handle, CURLOPT_CAPATH, nullptr);
  }
  if (request.s3_region) {
    set(CURLOPT_AWS_SIGV4, concat("aws:amz:", *request.s3_region, ":s3").c_str());
    set(CURLOPT_EXPECT_100_TIMEOUT_MS, 0L);
  }
  if (!request.user.empty() || !request.password.empty()) {
    set(CURLOPT_USERNAME, request.user.c_str());
    set(CURLOPT_PASSWORD, request.password.c_str());
  }
  if (request.body != nullptr) {
    set(CURLOPT_UPLOAD, 1L);
    set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(request.body->size));
    set(CURLOPT_READFUNCTION, on_body_wanted);
    set(CURLOPT_READDATA, &exchange);
    set(CURLOPT_SEEKFUNCTION, on_rewind);
    set(CURLOPT_SEEKDATA, &exchange);
  }

  if (request.receiver != nullptr) {
    request.receiver->begin();
  }
  const CURLcode code = curl_easy_perform(handle);
  if (exchange.failure) {
    std::rethrow_exception(exchange.failure);
  }
  HttpResponse response = std::move(exchange.response);
  // A server that refuses an upload may hang up on the rest of it. Its status still counts.
  if (code == CURLE_OK || exchange.has_had_enough || exchange.status() >= 300) {
    response.status = exchange.status();
    response.is_transient = is_transient_status(response.status);
    curl_off_t seconds = 0;
    curl_easy_getinfo(handle, CURLINFO_RETRY_AFTER, &seconds);
    response.pause = std::chrono::seconds(std::clamp<curl_off_t>(seconds, 0, INT_MAX));
  } else {
    response.failure = describe_failure(code, ca_bundle_);
    response.is_transient = is_transient_failure(code);
  }
  return response;
}

void HttpClient::check_may_go_on() const {
  throw_if_interrupted();
  if (time_left() <= os::Duration::zero()) {
    throw RemoteError(concat("the time limit of ", format_duration(limits_.time_limit), " is up"));
  }
}

void HttpClient::pause(os::Duration duration) const {
  for (const os::Stopwatch paused; paused.elapsed() < duration;) {
    check_may_go_on();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

HttpConnection HttpClient::take_connection() {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) {
    return {ca_bundle_, limits_.timeout};
  }
  HttpConnection connection = std::move(idle_.back());
  idle_.pop_back();
  return connection;
}

HttpResponse HttpClient::send(const HttpRequest& request,
                              bool (*says_to_retry)(const HttpResponse&)) {
  HttpConnection connection = take_connection();
  HttpResponse response;
  os::Duration next_pause = first_retry_pause;
  for (std::uint64_t retries = 0;; ++retries) {
    check_may_go_on();
    response = connection.perform(request, time_left(), [this] { check_may_go_on(); });
    response.is_transient |= says_to_retry != nullptr && says_to_retry(response);
    log::debug(request.method, ' ', request.url, ": ",
               response.status == 0 ? response.failure : concat(response.status));
    const os::Duration wait =
        std::max(with_jitter(next_pause), std::min(response.pause, longest_retry_pause));
    // Sitting out the time limit would help nobody, and hide what the server has said.
    const bool is_last_answer = response.status != 0 && wait >= time_left();
    if (!response.is_transient || retries == limits_.retries || is_last_answer) {
      break;
    }
    pause(wait);
    next_pause = std::min(next_pause * 2, longest_retry_pause);
  }
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(connection));
  return response;
}

std::string describe_response(const HttpResponse& response) {
  if (response.status == 0) {
    return response.failure;
  }
  std::string text = concat("the server answers ", response.status);
  if (response.status / 100 == 3) {
    text += ". Redirects are not followed: name the server that holds the entries";
  } else if (response.status == 413) {
    text += ". Raise its limit on the size of an upload";
  } else if (response.status == 507) {
    text += ". It is out of space";
  }
  return text;
}

} // namespace syclcache::transfer
