// Root runs a program with a user's variables, as under `sudo -E`.
#include "os/text.hpp"
#include "support/catch.hpp"
#include "support/client.hpp"
#include "support/observation.hpp"
#include "support/paths.hpp"
#include "support/skip.hpp"

#include <unistd.h>

namespace syclcache::test {
namespace {

/// The commands' HOME and XDG folders are the user's. Root's own home is in the scratch folder too.
struct Sudo {
  Scratch scratch;
  std::string home = scratch.folder("home");
  std::string own_cache = scratch.folder("root") + "/.cache/syclcache";
  std::string passwd =
      scratch.write("passwd", concat("root:x:0:0::", scratch / "root", ":/bin/sh\n"));
  std::string kernel = write_kernel(scratch, 7);

  Sudo() {
    if (::geteuid() != 0) {
      skip("only root can be kept out of a user's home");
    }
  }

  os::ProcessResult cli(Arguments arguments, const os::Environment& variables) const {
    arguments.insert(arguments.begin(), paths::cli);
    os::Command command = Stack::intel_cpu().wrap(clean_command(scratch, arguments));
    for (const auto& [name, value] : variables) {
      command.environment[name] = value;
    }
    return run(with_mounts({"--ro-bind", passwd, "/etc/passwd"}, command));
  }

  /// Runs the kernel, and returns what was printed on standard error.
  std::string run_kernel(const os::Environment& variables = {}) const {
    const auto result = expect_success(cli(
        {"run", "--summary", "--wait", "--", test_program("opencl_client"), kernel}, variables));
    CHECK(result.output == result_line(7));
    return result.errors;
  }

  void give_home_away() const {
    run_ok(clean_command(scratch, {"chown", "-hR", "61001:61001", home}));
  }

  std::string left_by_root() const {
    return run_ok(clean_command(scratch, {"find", home, "-uid", "0"})).output;
  }
};

} // namespace

TEST_CASE_METHOD(Sudo, "root leaves nothing in a user's home, and caches in its own") {
  const os::Environment choices[] = {
      {},
      {{"XDG_CACHE_HOME", ""}},
      {{"HOME", scratch / "root"}},
      {{"SYCL_CACHE_DIR", home + "/sycl"}},
      {{"SYCLCACHE_DIR", home + "/mine/cache"}},
      {{"SYCLCACHE_DIR", scratch / "link/cache"}},
      {{"SYCLCACHE_LOG", "info"}, {"SYCLCACHE_LOG_FILE", home + "/log"}}};
  const int choice = GENERATE(range(0, 7));
  CAPTURE(choice);
  const os::Environment& variables = choices[choice];
  REQUIRE(::symlink(home.c_str(), (scratch / "link").c_str()) == 0);
  give_home_away();
  run_kernel(variables);
  CHECK_THAT(run_kernel(variables), contains("1 hit, 0 builds"));
  CHECK(left_by_root().empty());
  CHECK(exists(own_cache));
}

TEST_CASE_METHOD(Sudo, "a user's variables in a path do not lead root into that user's folders") {
  const std::string work = scratch.folder("work");
  run_ok(clean_command(scratch, {"chown", "61001:61001", work}));
  give_home_away();
  const auto root_for = [&](const std::string& text) {
    const os::Environment variables = {{"SYCLCACHE_DIR", text}, {"USER", "ann"}, {"WORK", work}};
    return Json(cli({"config", "--json"}, variables).output)["settings"]["dir"]["value"].text();
  };
  CHECK(root_for(scratch / "all/$USER") == scratch / "all/root");
  CHECK(root_for("$HOME/cache") == scratch / "root/cache");
  CHECK(root_for("$WORK/cache") == own_cache);
}

TEST_CASE_METHOD(Sudo, "root runs no code from the cache in a user's home, but may tend it") {
  const std::string users_cache = home + "/.cache/syclcache";
  run_kernel();
  REQUIRE(exists(users_cache));
  const std::string setting = concat("readonly_dirs = '", scratch / "copy", "'");
  run_ok(clean_command(scratch, {"cp", "-a", users_cache, scratch / "copy"}));
  scratch.write("home/.config/syclcache/config.toml", setting);
  scratch.write("home/xdg/syclcache/config.toml", setting);
  scratch.write("system/syclcache/config.toml", "readonly_dirs = '~/.cache/syclcache'");
  give_home_away();

  const os::Environment choices[] = {{},
                                     {{"XDG_CONFIG_DIRS", home + "/xdg"}},
                                     {{"XDG_CONFIG_DIRS", scratch / "system"}},
                                     {{"SYCLCACHE_DIR", users_cache}},
                                     {{"SYCLCACHE_READONLY_DIRS", users_cache}}};
  const int choice = GENERATE(range(0, 5));
  CAPTURE(choice);
  CHECK_THAT(run_kernel(choices[choice]), contains("0 hits, 1 build"));
  const auto cleared = expect_success(cli({"clear", "--json", "--dir", users_cache}, {}));
  CHECK(Json(cleared.output)["removed"].integer() == 1);
  CHECK(left_by_root().empty());
}

} // namespace syclcache::test
