#include "system/entries.hpp"

namespace syclcache::test {

TEST_CASE("Wrong usage is exit status 2, with what is accepted, and removes nothing") {
  const Cache cache;
  const auto entry = add_entry(cache);
  const std::pair<std::string, std::string> cases[] = {
      {"", "The verbs are run"},
      {"lsit", "Did you mean 'list'?"},
      {"./simulation --fast", "'syclcache run -- ./simulation'"},
      {"sh -c true", "'syclcache run -- sh'"},
      {"-- simulation", "'syclcache run -- PROGRAM'"},
      {"prune --max-size 1 --dryrun", "Did you mean '--dry-run'?"},
      {"prune --max-size lots", "500M"},
      {"prune --max-size -1", "500M"},
      {"prune --older-than 30", "30d"},
      {"prune --older-than 3M", "30d"},
      {"prune --max-size", "needs a value"},
      {"clear --dir ''", "needs a value"},
      {"clear --dir=", "needs a value"},
      {"clear somewhere", "'somewhere' is not expected"},
      {"verify --repair=no", "[--repair]"},
      {"list --sort age", "build-time"},
      {"show", "KEY is missing"},
      {"run --", "command to run is missing"},
  };
  for (const auto& [arguments, advice] : cases) {
    const auto result = run_script(cache, "\"$0\" " + arguments);
    CAPTURE(arguments);
    CHECK(result.status == 2);
    CHECK_THAT(result.errors, contains(advice));
  }
  CHECK(exists(entry.path));
}

TEST_CASE("A broken config file stops maintenance but not a program") {
  const Cache cache;
  const std::string file = cache.scratch.write("etc/syclcache/config.toml", "max_size = \"big\"");
  CHECK(cache.cli("prune").status == 2);
  const auto config = cache.cli("config", {"--json"});
  CHECK(config.status == 2);
  CHECK_THAT(Json(config.output)["errors"].items().at(0).text(), contains(file));
  const auto result = cache.cli("run", {"echo", "ran"});
  CHECK(result.output == "ran\n");
  CHECK_THAT(result.errors, contains("warning") && contains(file));

  write_file(file, "\xef\xbb\xbfmax_size = \"2G\"\r\n");
  const Json setting = cache.json("config")["settings"]["max_size"];
  CHECK(setting["value"].text() == "2 GiB");
  CHECK(setting["origin"].text() == file);
}

TEST_CASE("A closed pipe is quiet, and a full disk is an error") {
  const Cache cache;
  add_entry(cache, {.kernel = std::string(1 << 20, 'k')});
  CHECK(run_script(cache, R"("$0" list --json | true)").errors.empty());
  CHECK(run_script(cache, R"(trap '' PIPE; "$0" list --json | true)").errors.empty());
  const auto full = run_script(cache, R"("$0" stats > /dev/full)");
  CHECK(full.status == 1);
  CHECK_THAT(full.errors, contains("standard output"));
}

} // namespace syclcache::test
