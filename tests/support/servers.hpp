#pragma once

#include "support/cache.hpp"

#include <array>

// Real servers, on the loopback interface only. Starting one that is not in the rig skips the test.
namespace syclcache::test {

// Every secret has this in it, so that one search finds any of them.
inline constexpr char secret_mark[] = "hush";
inline constexpr char web_password[] = "hush/p@ss";
inline constexpr char web_token[] = "hush-token";

/// A port of 127.0.0.1 that no other test can be given. Until a server takes it, it refuses.
class Port {
public:
  Port();

  const std::string& number() const { return number_; }
  std::string url() const { return "http://127.0.0.1:" + number_; }

  /// From now on it takes connections, and never answers.
  void play_dead() const;
  bool has_caller() const;

private:
  os::File socket_;
  std::string number_;
};

/// SeaweedFS with authentication on, and the one empty bucket "bucket", which anybody may read.
class S3Server {
public:
  S3Server();
  S3Server(const S3Server&) = delete;
  S3Server& operator=(const S3Server&) = delete;
  ~S3Server();

  const Port& port() const { return ports_.front(); }

  /// The endpoint, and credentials that allow everything.
  os::Environment variables() const;

  /// As another client of the bucket would.
  void overwrite(const std::string& object, const std::string& file) const;

private:
  bool upload(const std::string& path, const std::string& file) const;

  Scratch scratch_;
  std::array<Port, 8> ports_;
  std::optional<os::ChildProcess> process_;
};

/// nginx, with one folder for each way of setting a server up:
///
///   /dav/     a password, PROPFIND, and folders that must be made by MKCOL
///   /index/   a token, an index in HTML, and folders that PUT makes
///   /json/    no credentials, and an index in JSON
///   /plain/   an index in HTML, also in answer to PROPFIND
///   /blind/   PUT, but no listing
///   /session/ an empty bucket for those who sign a session token
///   /errors/  an endpoint whose empty buckets answer an upload with the error of their name
///   /moved/   a redirect to elsewhere()
///   /bucket/  the S3 server, if there is one
class WebServer {
public:
  explicit WebServer(const S3Server* behind = nullptr);

  std::string url(std::string_view path) const;
  std::string tls_url(std::string_view path) const;
  std::string certificate() const { return scratch_ / "certificate.pem"; }
  const Port& elsewhere() const { return elsewhere_; }

  /// Where what is stored under that path lies.
  std::string file(std::string_view path) const;

  /// For entries, and not for listings: "403", "404", "429" with a request to stay away for an
  /// hour, "503", "hangup" or "slow". Empty for none.
  void set_fault(const std::string& fault) const;

  /// How many requests for entries have got this status.
  std::size_t count_answers(const std::string& method, int status) const;

  void start();
  void kill() { process_.reset(); }

private:
  Scratch scratch_;
  Port plain_;
  Port secure_;
  Port elsewhere_;
  std::optional<os::ChildProcess> process_;
};

} // namespace syclcache::test
