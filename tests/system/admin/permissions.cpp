// Entries, shards and roots that the user may not read or change.
#include "support/client.hpp"
#include "system/entries.hpp"

#include <sys/stat.h>
#include <unistd.h>

namespace syclcache::test {
namespace {

/// Permissions bind root too once it has given up the rights that override them.
os::ProcessResult run_bound(os::Command command) {
  if (::geteuid() == 0) {
    const std::string setpriv = "/usr/bin/setpriv";
    need_installed(setpriv);
    command = launched_by({setpriv, "--bounding-set=-all", "--inh-caps=-all"}, command);
  }
  return run(command);
}

/// Gives the rights back afterwards, so that the scratch folder can be removed.
class Restricted {
public:
  Restricted(std::string path, mode_t permissions) : path_(std::move(path)) {
    REQUIRE(::chmod(path_.c_str(), permissions) == 0);
  }
  Restricted(const Restricted&) = delete;
  Restricted& operator=(const Restricted&) = delete;
  ~Restricted() { ::chmod(path_.c_str(), 0700); }

private:
  std::string path_;
};

std::string shard_path(const ListedEntry& entry) {
  return entry.path.substr(0, entry.path.rfind('/'));
}

} // namespace

TEST_CASE("An unreadable entry is reported as such, and a repair leaves it") {
  const Cache cache;
  const auto entry = add_entry(cache);
  const Restricted restricted(entry.path, 0);
  const Json list(run_bound(cache.command("list", {"--json"})).output);
  CHECK(list["entries"].items().at(0)["status"].text() == "unreadable");

  const auto repair = run_bound(cache.command("verify", {"--repair", "--json"}));
  CHECK(repair.status == 1);
  CHECK(Json(repair.output)["unreadable"].integer() == 1);
  CHECK(Json(repair.output)["damaged"].integer() == 0);
  CHECK(exists(entry.path));

  CHECK(run_bound(cache.command("clear")).status == 0);
  CHECK_FALSE(exists(entry.path));
}

TEST_CASE("An unreadable shard is named, and the others are still served") {
  const Cache cache;
  const std::string shard = shard_path(add_entry(cache));
  const auto other = add_entry(cache, {.kernel = "other"});
  REQUIRE(shard_path(other) != shard);
  const Restricted restricted(shard, 0);
  for (const char* verb : {"list", "verify", "stats", "prune", "clear"}) {
    const auto result = run_bound(cache.command(verb));
    CAPTURE(verb, result);
    CHECK(result.status == 1);
    CHECK_THAT(result.errors, contains(shard) && contains("Permission denied"));
  }
  CHECK_FALSE(exists(other.path));
}

TEST_CASE("An entry that cannot be removed is not counted as removed") {
  const Cache cache;
  const Restricted restricted(shard_path(add_entry(cache)), 0500);
  const auto result = run_bound(cache.command("clear", {"--json"}));
  CHECK(result.status == 1);
  CHECK(Json(result.output)["removed"].integer() == 0);
  CHECK(Json(result.output)["remaining"].integer() == 1);
}

TEST_CASE("An unreadable root is refused with the remedy") {
  const Cache cache;
  add_entry(cache);
  const Restricted restricted(cache.root + GENERATE("", "/v1"), 0);
  for (const char* verb : {"list", "verify", "stats", "prune", "clear"}) {
    const auto result = run_bound(cache.command(verb));
    CAPTURE(verb, result);
    CHECK(result.status == 2);
    CHECK_THAT(result.errors, contains("Permission denied") && contains("--dir"));
  }
}

TEST_CASE("A program builds what it may not read, and replaces it if it can") {
  const Cache cache;
  const auto check_runs = [&] {
    const auto command = cache.run_command(Stack::pocl(), client({write_kernel(cache.scratch, 1)}));
    CHECK(expect_success(run_bound(command)).output == result_line(1));
  };
  check_runs();
  const ListedEntry entry = cache.entries().at(0);
  for (const std::string& path : {cache.root, shard_path(entry), entry.path}) {
    const Restricted restricted(path, 0);
    check_runs();
  }
  CHECK(cache.stats().stores == 2);
  CHECK(cache.stats().corrupt == 0);
}

} // namespace syclcache::test
