// The setting that turns on only one of the hooks.
#include "system/hook/level_zero.hpp"

namespace syclcache::test {

TEST_CASE("run and env set only the hook that is asked for") {
  Cache cache;
  const std::string choice = GENERATE("all", "opencl", "level_zero");
  CAPTURE(choice);
  cache.scratch.write("home/.config/syclcache/config.toml", concat("hooks = '", choice, "'"));
  for (const auto& result : {cache.cli("env"), cache.cli("run", {"--", "env"})}) {
    const auto has = [output = expect_success(result).output](const char* text) {
      return output.find(text) != std::string::npos;
    };
    CHECK(has("opencl-layer") == (choice != "level_zero"));
    CHECK(has("level-zero-preload") == (choice != "opencl"));
  }
}

TEST_CASE("a hook that is inherited and switched off passes builds on") {
  const std::string api = GENERATE("opencl", "level_zero");
  const std::string choice = GENERATE("opencl", "level_zero");
  CAPTURE(api, choice);
  const Cache cache;
  const auto result = cache.run_ok(gpu_of(Driver::Debian12), {"env", "SYCLCACHE_HOOKS=" + choice,
                                                              ze_file("watchful_host_plain"), api,
                                                              test_program("add_seven.spv")});
  CHECK(result.output.starts_with("built\n"));
  CHECK(cache.stats().builds == (api == choice ? 1 : 0));
}

TEST_CASE("doctor does not take a hook that is switched off for a missing one") {
  Cache cache;
  cache.variables["SYCLCACHE_HOOKS"] = "level_zero";
  const Json report(run(Stack::pocl().wrap(cache.command("doctor", {"--json"}))).output);
  std::vector<std::string> verdicts;
  for (const Json& finding : report["findings"].items()) {
    if (finding["check"].text() == "opencl_hook") {
      verdicts.push_back(concat(finding["status"].text(), ": ", finding["text"].text()));
    }
  }
  CHECK(verdicts == Arguments{"note: turned off by the setting hooks"});
}

} // namespace syclcache::test
