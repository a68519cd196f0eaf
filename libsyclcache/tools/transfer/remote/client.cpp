#include "transfer/remote/client.hpp"

#include "config/units.hpp"
#include "os/interruption.hpp"
#include "os/log.hpp"
#include "os/machine.hpp"

#include <algorithm>
#include <thread>

namespace syclcache::transfer {
namespace {

constexpr os::Duration first_retry_pause = std::chrono::milliseconds(250);
constexpr os::Duration longest_retry_pause = std::chrono::seconds(10);

/// Between half of it and all of it, so that a thousand nodes that failed together do not return
/// together.
os::Duration with_jitter(os::Duration pause) {
  const os::Duration half = pause / 2;
  return half + os::Duration(os::random_number() % half.count());
}

} // namespace

void HttpClient::check_may_go_on() const {
  throw_if_interrupted();
  if (time_left() <= os::Duration::zero()) {
    throw RemoteError(
        concat("the time limit of ", format_duration(patience_.time_limit), " is up"));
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
    return {authorities_, patience_.timeout};
  }
  HttpConnection connection = std::move(idle_.back());
  idle_.pop_back();
  return connection;
}

HttpAnswer HttpClient::send(const std::function<HttpRequest()>& make_request,
                            bool (*says_to_retry)(const HttpAnswer&)) {
  HttpConnection connection = take_connection();
  HttpAnswer answer;
  os::Duration next_pause = first_retry_pause;
  for (std::uint64_t retries = 0;; ++retries) {
    check_may_go_on();
    const HttpRequest request = make_request();
    answer = connection.perform(request, time_left(), [this] { check_may_go_on(); });
    answer.is_transient |= says_to_retry != nullptr && says_to_retry(answer);
    log::debug(request.method, ' ', request.url, ": ",
               answer.status == 0 ? answer.failure : concat(answer.status));
    const os::Duration wait =
        std::max(with_jitter(next_pause), std::min(answer.pause, longest_retry_pause));
    // Sitting out the time limit would help nobody, and hide what the server has said.
    const bool is_last_answer = answer.status != 0 && wait >= time_left();
    if (!answer.is_transient || retries == patience_.retries || is_last_answer) {
      break;
    }
    pause(wait);
    next_pause = std::min(next_pause * 2, longest_retry_pause);
  }
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(connection));
  return answer;
}

std::string describe_answer(const HttpAnswer& answer) {
  if (answer.status == 0) {
    return answer.failure;
  }
  std::string text = concat("the server answers ", answer.status);
  if (answer.status / 100 == 3) {
    text += ". Redirects are not followed: name the server that holds the entries";
  } else if (answer.status == 413) {
    text += ". Raise its limit on the size of an upload";
  } else if (answer.status == 507) {
    text += ". It is out of space";
  }
  return text;
}

} // namespace syclcache::transfer
