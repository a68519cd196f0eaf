// What the verbs and the programs under them make of typed settings.
#include "support/client.hpp"
#include "system/entries.hpp"

namespace syclcache::test {
namespace {

/// Runs the command with no root but that of the config file.
os::ProcessResult run_configured(const Cache& cache, Arguments arguments) {
  arguments.insert(arguments.begin(), paths::cli);
  os::Command command = Stack::pocl().wrap(clean_command(cache.scratch, arguments));
  for (const auto& [name, value] : cache.variables) {
    command.environment[name] = value;
  }
  return run(command);
}

} // namespace

TEST_CASE("A program expands any variable in its root, and stores nothing if one is not set") {
  Cache cache;
  cache.scratch.write("etc/syclcache/config.toml", "dir = $SITE/${USER}\n");
  Arguments job = client({write_kernel(cache.scratch, 1)});
  job.insert(job.begin(), {"run", "--wait", "--"});
  cache.variables = {{"USER", "ann"}};
  const os::ProcessResult unset = expect_success(run_configured(cache, job));
  CHECK(unset.output == result_line(1));
  CHECK_THAT(unset.errors, contains("config.toml:1") && contains("SITE is not set"));
  CHECK_FALSE(exists(cache.scratch / "home/.cache/syclcache"));

  cache.variables["SITE"] = cache.scratch / "site";
  cache.root = cache.scratch / "site/ann";
  expect_success(run_configured(cache, job));
  CHECK(cache.entries().size() == 1);
}

TEST_CASE("run and env pass a root on so that it is not expanded again") {
  const Cache cache;
  const os::ProcessResult result = run_script(cache, R"sh(mkdir '$HOME'; cd '$HOME'
      export SYCLCACHE_DIR=cache SYCLCACHE_READONLY_DIRS=site
      "$0" run "$0" run "$0" config && eval "$("$0" env)" && cd / && "$0" config --json)sh");
  CHECK_THAT(expect_success(result).output, contains("/$HOME/cache ") && contains("/$HOME/site ") &&
                                                contains("/$HOME/cache\"") &&
                                                contains("/$HOME/site\""));
}

TEST_CASE("The root that stands in for a bad flag or variable gets nothing") {
  Cache cache;
  Arguments job = client({write_kernel(cache.scratch, 1)});
  job.insert(job.begin(), {"run", "--wait", "--"});
  if (GENERATE(true, false)) {
    cache.variables["SYCLCACHE_DIR"] = cache.scratch / "$ABSENT";
  } else {
    job.insert(job.begin(), {"--dir", cache.scratch / "$ABSENT"});
  }
  CHECK_THAT(expect_success(run_configured(cache, job)).errors, contains("mode is read-only"));
  CHECK_FALSE(exists(cache.scratch / "home/.cache/syclcache"));
  CHECK_FALSE(exists(cache.scratch / "$ABSENT"));
}

TEST_CASE("No verb removes or writes anything while a line that says where or how much is bad") {
  Cache cache;
  cache.root = cache.scratch / "home/.cache/syclcache";
  const ListedEntry entry = add_entry(cache, {.age_seconds = 1000});
  const std::string line = GENERATE("dir = /$ABSENT", "dir /other", "max_size = 100 GG");
  const std::string file = cache.scratch.write("etc/syclcache/config.toml", "log = off\n" + line);
  for (const Arguments& arguments : {Arguments{"clear"},
                                     {"prune", "--older-than", "1s"},
                                     {"verify", "--repair"},
                                     {"export", "pack"},
                                     {"push", "./pack"}}) {
    const os::ProcessResult result = run_configured(cache, arguments);
    CHECK(result.status == 2);
    CHECK_THAT(result.errors, contains(file + ":2"));
  }
  CHECK(exists(entry.path));
  CHECK_FALSE(exists(cache.scratch / "pack"));
}

TEST_CASE("A bad line for a setting that upkeep does not use draws a warning, and no more") {
  const Cache cache;
  add_entry(cache);
  const std::string line = GENERATE("readonly_dirs = /opt/$ABSENT", "copy_hits = \"maybe");
  const std::string file = cache.scratch.write("etc/syclcache/config.toml", line);
  CHECK_THAT(expect_success(cache.cli("clear")).errors, contains("warning") && contains(file));
  CHECK(cache.entries().empty());
}

TEST_CASE("A login with no scheme is not printed from a setting that is no path") {
  Cache cache;
  cache.variables[GENERATE("SYCLCACHE_MODE", "SYCLCACHE_MAX_SIZE", "SYCLCACHE_LEASE_WAIT")] =
      "ann:s3cret@host.invalid/kernels";
  const os::ProcessResult result = cache.cli("config");
  CHECK_THAT(result.output + result.errors, contains("takes no URL") && !contains("s3cret"));
}

TEST_CASE("A password in the wrong variable or flag is neither printed nor made a folder") {
  Cache cache;
  const std::string url = "https://me:hush@127.0.0.1/kernels";
  const auto check_is_silent = [&](const Arguments& arguments) {
    const os::ProcessResult result = run_configured(cache, arguments);
    CAPTURE(cache.variables, arguments);
    CHECK_THAT(result.output + result.errors, !contains("hush"));
    CHECK_FALSE(exists(cache.scratch / "https:"));
  };
  check_is_silent({"config", "--json", "--dir", url});
  check_is_silent({"inspect", "--extract", url, test_program("many_kernels")});
  check_is_silent({"precompile", "--target", url, write_kernel(cache.scratch, 1)});
  check_is_silent({"list", "--json", "--limit", url});
  for (const char* name : {"SYCLCACHE_READONLY_DIRS", "SYCLCACHE_LOG_FILE", "SYCLCACHE_MAX_SIZE",
                           "SYCLCACHE_KEY_VARIABLES", "NEO_CACHE_DIR", "SYCL_CACHE_DIR", "HOME"}) {
    cache.variables = {{name, url}, {"SYCLCACHE_LOG", "trace"}};
    check_is_silent({"config"});
    check_is_silent({"config", "--json"});
    check_is_silent({"env"});
    check_is_silent({"list", "--all", "--json"});
  }
  cache.variables = {{"SYCLCACHE_READONLY_DIRS", url},
                     {"SYCLCACHE_MAX_SIZE", url},
                     {"NEO_CACHE_DIR", url},
                     {"SYCLCACHE_LOG", "trace"}};
  check_is_silent({"doctor"});
  check_is_silent({"run", "--wait", test_program("opencl_client"), write_kernel(cache.scratch, 1)});
}

} // namespace syclcache::test
