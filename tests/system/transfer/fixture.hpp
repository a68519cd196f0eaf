#pragma once

#include "support/servers.hpp"
#include "system/entries.hpp"

#include <algorithm>

namespace syclcache::test {

/// A remote, and what a command needs in order to reach it.
struct Site {
  std::string url;
  os::Environment variables;

  /// The same server with nothing on it.
  Site folder(std::string_view name) const { return {concat(url, '/', name), variables}; }
};

inline Site dav_site(const WebServer& server) {
  return {server.url("/dav/deep/er"),
          {{"SYCLCACHE_HTTP_USER", "alice"}, {"SYCLCACHE_HTTP_PASSWORD", web_password}}};
}

inline Site index_site(const WebServer& server) {
  return {server.url("/index"), {{"SYCLCACHE_HTTP_TOKEN", web_token}}};
}

/// A cache that knows how to reach a site. All that it prints is searched for secrets, with the
/// most talkative log.
struct Machine : Cache {
  explicit Machine(const Site& site) : url(site.url) { variables = site.variables; }

  std::string url;

  os::Command transfer_command(const std::string& verb, Arguments arguments = {}) const {
    arguments.insert(arguments.begin(), {"--json", url});
    os::Command transfer = command(verb, arguments);
    transfer.environment["SYCLCACHE_LOG"] = "trace";
    return transfer;
  }

  os::ProcessResult attempt(const std::string& verb, const Arguments& arguments = {}) const {
    os::ProcessResult result = run(transfer_command(verb, arguments));
    CHECK_THAT(result.output + result.errors, !contains(secret_mark));
    return result;
  }

  Json report(const std::string& verb, const Arguments& arguments = {}) const {
    return Json(expect_success(attempt(verb, arguments)).output);
  }
  std::int64_t push(const Arguments& arguments = {}) const {
    return report("push", arguments)["pushed"].integer();
  }
  std::int64_t pull(const Arguments& arguments = {}) const {
    return report("pull", arguments)["pulled"].integer();
  }

  /// Expects the status, a cache that is sound afterwards, and the words among the errors.
  void check_fails(const std::string& verb, const Arguments& arguments, const std::string& words,
                   int status = 1) const {
    const os::ProcessResult result = attempt(verb, arguments);
    CAPTURE(result);
    CHECK(result.status == status);
    CHECK_THAT(result.errors, contains(words));
    check_is_sound();
  }

  void check_is_sound() const {
    CHECK(cli("verify").status == 0);
    CHECK(litter().empty());
  }

  /// With the kernels "k<first>" and so on.
  std::vector<ListedEntry> fill(int count, int first = 0, std::size_t size = 100) const {
    std::vector<ListedEntry> added;
    for (int number = first; number < first + count; ++number) {
      added.push_back(add_entry(*this, {.kernel = concat('k', number), .binary_size = size}));
    }
    return added;
  }
};

} // namespace syclcache::test
