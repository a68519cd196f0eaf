#include "transfer/remote/remote.hpp"

#include "os/text.hpp"
#include "transfer/remote/address.hpp"
#include "transfer/remote/listing.hpp"

#include <atomic>

namespace syclcache::transfer {
namespace {

constexpr std::string_view web_ca_bundle_variable = "SYCLCACHE_HTTP_CA_BUNDLE";

class WebRemote final : public Remote {
public:
  WebRemote(const Address& address, const os::Environment& environment, const RequestLimits& limits)
      : origin_(address.origin()), root_(address.path),
        credentials_(web_credentials(address, environment)),
        client_({web_ca_bundle_variable,
                 os::value_of(environment, web_ca_bundle_variable).value_or("")},
                limits) {}

  void list(const std::string& folder, const NameVisitor& visit) override {
    if (lacks_propfind_ || !list_by_properties(root_ + folder, visit)) {
      list_by_index(root_ + folder, visit);
    }
  }

  void create_folder(const std::string& folder) override { create_collection(root_ + folder); }

  bool get(const std::string& path, const Receiver& receiver) override {
    const HttpResponse response = send(root_ + path, {.method = "GET", .receiver = &receiver});
    if (response.status == 404) {
      return false;
    }
    expect_success(response);
    return true;
  }

  void put(const std::string& path, const Body& body) override {
    const HttpResponse response =
        send(root_ + path, {.method = "PUT",
                            .headers = {{"Content-Type", "application/octet-stream"}},
                            .body = &body});
    if (response.status == 405 || response.status == 501) {
      throw RemoteError(concat(describe_response(response), ". Allow PUT on it"));
    }
    expect_success(response);
  }

private:
  HttpResponse send(const std::string& path, HttpRequest request) {
    request.url = origin_ + url_escaped(path, Slashes::Keep);
    request.user = credentials_.user;
    request.password = credentials_.password;
    if (!credentials_.token.empty()) {
      request.headers.push_back({"Authorization", "Bearer " + credentials_.token});
    }
    return client_.send(request);
  }

  /// Lists the folder by PROPFIND. Returns false if the index has to be asked instead.
  bool list_by_properties(const std::string& folder, const NameVisitor& visit) {
    constexpr long multi_status = 207;
    PropertiesReader reader(visit);
    const HttpResponse response = send(folder, {.method = "PROPFIND",
                                                .headers = {{"Depth", "1"}},
                                                .receiver = &reader.receiver(),
                                                .wanted_status = multi_status});
    if (response.status == 0 || response.is_transient) {
      expect_success(response);
    }
    if (response.status == multi_status) {
      reader.finish();
      return true;
    }
    // Servers refuse a method in many ways: some ask for credentials that reading does not need,
    // some say that the folder is not there, and some send their index. GET tells what is really
    // the matter.
    if (response.status != 404) {
      lacks_propfind_ = true;
    }
    return false;
  }

  void list_by_index(const std::string& folder, const NameVisitor& visit) {
    IndexReader reader(visit);
    const HttpResponse response = send(folder, {.method = "GET", .receiver = &reader.receiver()});
    if (response.status == 403 || response.status == 405) {
      // PROPFIND found no folder, but another push may have created it since.
      if (!lacks_propfind_ && list_by_properties(folder, visit)) {
        return;
      }
      throw RemoteError(concat(describe_response(response),
                               ". Either the credentials do not allow reading, or it lists no "
                               "folders: then turn on its folder index (autoindex in nginx) or "
                               "WebDAV's PROPFIND"));
    }
    if (response.status != 404) {
      expect_success(response);
      reader.finish();
    }
  }

  /// Many servers have no MKCOL and no need of it, so a refusal is left for PUT to find.
  void create_collection(const std::string& folder) {
    constexpr long parent_is_missing = 409;
    const HttpResponse response = send(folder, {.method = "MKCOL"});
    if (response.status == 0) {
      expect_success(response);
    }
    if (response.status == parent_is_missing && folder != "/") {
      create_collection(folder.substr(0, folder.rfind('/', folder.size() - 2) + 1));
      send(folder, {.method = "MKCOL"});
    }
  }

  void expect_success(const HttpResponse& response) const {
    if (response.status == 401 || response.status == 403) {
      throw RemoteError(concat(describe_response(response), ". ",
                               credentials_.empty()
                                   ? "Set SYCLCACHE_HTTP_USER and SYCLCACHE_HTTP_PASSWORD, or "
                                     "SYCLCACHE_HTTP_TOKEN"
                                   : "Check the credentials, and what they are allowed to do"));
    }
    if (!response.succeeded()) {
      throw RemoteError(describe_response(response));
    }
  }

  const std::string origin_;
  const std::string root_;
  const WebCredentials credentials_;
  HttpClient client_;
  std::atomic<bool> lacks_propfind_ = false;
};

} // namespace

std::unique_ptr<Remote> open_web_remote(const Address& address, const os::Environment& environment,
                                        const RequestLimits& limits) {
  return std::make_unique<WebRemote>(address, environment, limits);
}

} // namespace syclcache::transfer
