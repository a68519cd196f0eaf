#include "support/servers.hpp"

#include "os/system_calls.hpp"
#include "os/text.hpp"
#include "support/paths.hpp"
#include "support/skip.hpp"

#include <algorithm>

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

namespace syclcache::test {
namespace {

constexpr char key_id[] = "hush-id";
constexpr char secret_key[] = "hush/key+";

/// Each has a port for HTTP and one for gRPC.
constexpr const char* weed_parts[] = {"s3", "filer", "master", "volume"};

std::string from_rig(std::string_view folder, std::string_view file) {
  if (!exists(concat(paths::rig_dir, '/', folder, "/.complete"))) {
    skip(concat(folder, " is missing. Run scripts/setup-rig."));
  }
  return concat(paths::rig_dir, '/', folder, '/', file);
}

/// Throws, with what it printed, if the server ends instead.
void wait_for_server(os::ChildProcess& server, const std::function<bool()>& is_ready) {
  wait_until([&] { return server.has_ended() || is_ready(); });
  if (server.has_ended()) {
    throw std::runtime_error("a server did not start: " + server.wait().errors);
  }
}

os::Command server_command(const Scratch& scratch, Arguments arguments) {
  os::Command command = clean_command(scratch, std::move(arguments));
  command.ends_with_descendants = true;
  return command;
}

constexpr char s3_identities[] = R"({"identities": [
  {"name": "writer", "actions": ["Admin", "Read", "Write", "List"],
   "credentials": [{"accessKey": "hush-id", "secretKey": "hush/key+"}]},
  {"name": "anonymous", "actions": ["Read", "List"]}]})";

// One process, so that killing it cuts every connection.
constexpr char nginx_start[] = R"(
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
  client_body_temp_path temporary;
  proxy_temp_path temporary;
  fastcgi_temp_path temporary;
  scgi_temp_path temporary;
  uwsgi_temp_path temporary;
  log_format short '$request_method $status $uri';
  access_log access.log short;
  client_max_body_size 0;
  server {
    root files;
    ssl_certificate certificate.pem;
    ssl_certificate_key key.pem;
    set $fault $document_root/../none;
    if ($uri ~ "/[0-9a-f]{32}$") { set $fault $document_root/../fault; }
    if (-f $fault.403) { return 403; }
    if (-f $fault.404) { return 404; }
    set $pause "";
    add_header Retry-After $pause always;
    if (-f $fault.429) { set $pause 3600; return 429; }
    if (-f $fault.503) { return 503; }
    if (-f $fault.hangup) { return 444; }
    if (-f $fault.slow) { set $limit_rate 8k; }
    location /dav/ {
      auth_basic syclcache;
      auth_basic_user_file users;
      dav_methods PUT MKCOL;
      dav_ext_methods PROPFIND;
    }
    location /late/ {
      set $turn $request_method$connection_requests;
      if ($turn = PROPFIND1) { return 404; }
      dav_methods PUT MKCOL;
      dav_ext_methods PROPFIND;
    }
    location /index/ {
      if ($http_authorization != "Bearer hush-token") { return 401; }
      dav_methods PUT;
      create_full_put_path on;
      autoindex on;
    }
    location /json/ {
      dav_methods PUT;
      create_full_put_path on;
      autoindex on;
      autoindex_format json;
    }
    location /plain/ {
      if ($request_method = PROPFIND) { return 200 "<!doctype html><pre><a href=v1>v1</a>"; }
      dav_methods PUT;
      create_full_put_path on;
      autoindex on;
    }
    location /session/ {
      if ($http_x_amz_security_token != "hush-session") { return 403; }
      if ($http_authorization !~ ";x-amz-security-token,") { return 403; }
      return 200 "<ListBucketResult/>";
    }
    location ~ ^/errors/(?<code>[A-Za-z]+)/ {
      add_header x-amz-bucket-region eu-west-1 always;
      if ($request_method = GET) { return 200 "<ListBucketResult/>"; }
      if ($code = TemporaryRedirect) { return 307 /elsewhere; }
      return 400 "<Error><Code>$code</Code><Token-0>hush-session</Token-0></Error>";
    }
    location /blind/ {
      dav_methods PUT;
      create_full_put_path on;
    }
)";

} // namespace

Port::Port() : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "a socket") {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const general = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  // With this option, a server that asks for the port by its number may share it with us.
  const int on = 1;
  if (::bind(socket_.descriptor(), general, size) != 0 ||
      ::getsockname(socket_.descriptor(), general, &size) != 0 ||
      ::setsockopt(socket_.descriptor(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0) {
    os::throw_errno("reserve", "a port");
  }
  number_ = concat(ntohs(address.sin_port));
}

void Port::play_dead() const {
  if (::listen(socket_.descriptor(), SOMAXCONN) != 0) {
    os::throw_errno("listen on", "a port");
  }
}

bool Port::has_caller() const {
  pollfd waiting{.fd = socket_.descriptor(), .events = POLLIN};
  return ::poll(&waiting, 1, 0) == 1 && (waiting.revents & POLLIN) != 0;
}

S3Server::S3Server() {
  need_installed("/usr/bin/curl");
  Arguments arguments = {from_rig("seaweedfs", "bin/weed"),
                         "server",
                         "-dir=" + scratch_.folder("data"),
                         "-ip=127.0.0.1",
                         "-ip.bind=127.0.0.1",
                         "-master.telemetry=false",
                         "-master.peers=none",
                         "-master.volumeSizeLimitMB=64",
                         "-volume.max=32",
                         "-volume.minFreeSpace=0",
                         "-filer.localSocket=filer.sock",
                         "-s3",
                         "-s3.localSocket=s3.sock",
                         "-s3.port.iceberg=0",
                         "-s3.config=" + scratch_.write("identities.json", s3_identities)};
  for (std::size_t index = 0; index < std::size(weed_parts); ++index) {
    arguments.push_back(concat('-', weed_parts[index], ".port=", ports_[2 * index].number()));
    arguments.push_back(
        concat('-', weed_parts[index], ".port.grpc=", ports_[2 * index + 1].number()));
  }
  process_.emplace(server_command(scratch_, arguments));
  const std::string empty = scratch_.write("empty", "");
  wait_for_server(*process_, [&] { return upload("/bucket", empty); });
}

S3Server::~S3Server() {
  process_.reset();
  // No option moves these.
  for (std::size_t index = 0; index < std::size(weed_parts); ++index) {
    ::unlink(concat("/tmp/seaweedfs-", weed_parts[index], "-grpc-", ports_[2 * index + 1].number(),
                    ".sock")
                 .c_str());
  }
}

os::Environment S3Server::variables() const {
  return {{"AWS_ENDPOINT_URL", port().url()},
          {"AWS_ACCESS_KEY_ID", key_id},
          {"AWS_SECRET_ACCESS_KEY", secret_key}};
}

void S3Server::overwrite(const std::string& object, const std::string& file) const {
  if (!upload("/bucket/" + object, file)) {
    throw std::runtime_error("cannot overwrite " + object);
  }
}

bool S3Server::upload(const std::string& path, const std::string& file) const {
  return run(clean_command(scratch_,
                           {"curl", "--fail", "--silent", "--aws-sigv4", "aws:amz:us-east-1:s3",
                            "--user", concat(key_id, ':', secret_key), "--header",
                            "x-amz-content-sha256: UNSIGNED-PAYLOAD", "--upload-file", file,
                            port().url() + path}))
      .succeeded();
}

WebServer::WebServer(const S3Server* behind) {
  need_installed("/usr/bin/openssl");
  std::string configuration = concat(
      "load_module \"", from_rig("nginx", "usr/lib/nginx/modules/ngx_http_dav_ext_module.so"),
      "\";", nginx_start, "listen 127.0.0.1:", plain_.number(),
      "; listen 127.0.0.1:", secure_.number(), " ssl; location /moved/ { return 307 ",
      elsewhere_.url(), "$uri; }");
  if (behind != nullptr) {
    configuration += concat("location /bucket/ { proxy_set_header Host $http_host; proxy_pass ",
                            behind->port().url(), "; }");
  }
  scratch_.write("nginx.conf", configuration + "}}");
  scratch_.write("users", concat("alice:{PLAIN}", web_password, '\n'));
  scratch_.folder("files/dav");
  run_ok(clean_command(scratch_, {"openssl", "req", "-x509", "-newkey", "ed25519", "-nodes",
                                  "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1",
                                  "-keyout", "key.pem", "-out", certificate()}));
  elsewhere_.play_dead();
  start();
}

void WebServer::start() {
  // It writes this file once it listens.
  const std::string mark = scratch_ / "nginx.pid";
  ::unlink(mark.c_str());
  process_.emplace(server_command(scratch_, {from_rig("nginx", "usr/sbin/nginx"), "-e", "stderr",
                                             "-p", scratch_.path(), "-c", "nginx.conf"}));
  wait_for_server(*process_, [&] { return exists(mark); });
}

std::string WebServer::url(std::string_view path) const {
  return concat(plain_.url(), path);
}

std::string WebServer::tls_url(std::string_view path) const {
  return concat("https://127.0.0.1:", secure_.number(), path);
}

std::string WebServer::file(std::string_view path) const {
  return concat(scratch_ / "files", path);
}

void WebServer::set_fault(const std::string& fault) const {
  for (const char* other : {"403", "404", "429", "503", "hangup", "slow"}) {
    ::unlink((scratch_ / concat("fault.", other)).c_str());
  }
  if (!fault.empty()) {
    scratch_.write("fault." + fault, "");
  }
}

std::size_t WebServer::count_answers(const std::string& method, int status) const {
  return std::ranges::count_if(split(read_file(scratch_ / "access.log"), "\n"),
                               [start = concat(method, ' ', status)](const std::string& line) {
                                 return line.starts_with(start) && !line.ends_with('/');
                               });
}

} // namespace syclcache::test
