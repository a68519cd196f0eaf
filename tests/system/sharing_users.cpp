// Real users, by number: a group that shares a root, and root in a user's tree.
#include "cli_fixture.hpp"
#include "support/client.hpp"
#include "support/observation.hpp"
#include "support/skip.hpp"

#include <csignal>

#include <sys/stat.h>
#include <unistd.h>

namespace syclcache::test {
namespace {

constexpr uid_t ann = 61001;
constexpr uid_t bob = 61002;
constexpr uid_t stranger = 61003;
constexpr gid_t team = 61100;

void give(const std::string& path, uid_t owner, gid_t group, mode_t permissions) {
  REQUIRE(::chown(path.c_str(), owner, group) == 0);
  REQUIRE(::chmod(path.c_str(), permissions) == 0);
}

void need_root() {
  if (::geteuid() != 0) {
    skip("only root can act as several users");
  }
}

/// A shared root, and copies of the programs, since the build folder may be closed to its members.
struct Team {
  Stack stack = Stack::debian12_gpu("pvc");
  Cache cache;
  std::string cli = cache.scratch / concat("programs", paths::cli);
  std::string program = cache.scratch / concat("programs", test_program("opencl_client"));

  Team() {
    need_root();
    const std::string programs = cache.scratch.folder("programs");
    run_ok(clean_command(cache.scratch, {"cp", "-r", "--parents", paths::cli, paths::hook_dir,
                                         test_program("opencl_client"), programs}));
    run_ok(clean_command(cache.scratch, {"chmod", "-R", "a+rX", programs}));
    give(cache.scratch.path(), 0, 0, 0755);
    give(cache.scratch.folder("cache"), 0, team, 02770);
    for (const uid_t user : {ann, bob, stranger}) {
      give(cache.scratch.folder(concat(user)), user, user, 0700);
    }
  }

  /// With a umask that shares nothing.
  os::Command as(uid_t user, os::Command command) const {
    command.arguments.front() = cli;
    for (const char* name : {"HOME", "TMPDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"}) {
      command.environment[name] = cache.scratch / concat(user);
    }
    command.working_directory = cache.scratch / concat(user);
    return launched_by({"setpriv", concat("--reuid=", user), concat("--regid=", user),
                        user == stranger ? "--clear-groups" : concat("--groups=", team), "sh", "-c",
                        "umask 077 && exec \"$@\"", "sh"},
                       stack.wrap(command));
  }

  os::Command build(uid_t user, int value) const {
    const std::string kernel = write_kernel(cache.scratch, value);
    give(kernel, 0, 0, 0644);
    return as(user, cache.command("run", {"--", program, "--build-only", kernel}));
  }

  std::string verdict(uid_t user, int value) const {
    return observe(cache, build(user, value)).verdict();
  }

  Json json(uid_t user, const std::string& verb, Arguments arguments = {}) const {
    arguments.emplace_back("--json");
    return Json(run_ok(as(user, cache.command(verb, arguments))).output);
  }
};

/// Everything about the files in a folder but their times of access and change, and link counts.
std::string state_of(const Scratch& scratch, const std::string& folder) {
  std::string state =
      run_ok(clean_command(scratch, {"find", folder, "-printf", "%p %U %G %m %T@\\n"})).output;
  for (const std::string& name : files_under(folder)) {
    state += Digest::of(read_file(concat(folder, '/', name))).hex();
  }
  return state;
}

} // namespace

TEST_CASE_METHOD(Team, "members hit on, date, evict and prune each other's entries", "[O4]") {
  CHECK(verdict(ann, 1) == "stored");
  const std::string anns = cache.entries().at(0).path;
  CHECK(os::status_of(anns)->owner == ann);
  CHECK(os::status_of(anns)->group == team);
  make_older(anns, 7200);
  CHECK(verdict(bob, 1) == "hit");
  CHECK(os::now() - os::status_of(anns)->modified < std::chrono::hours(1));

  CHECK_THAT(run_ok(build(stranger, 1)).errors, contains("nothing will be stored"));
  CHECK(cache.stats().hits == 1);

  cache.variables["SYCLCACHE_MAX_SIZE"] = concat(cache.entries().at(0).size + 3 * block_size);
  json(bob, "limit", {"--reset"});
  CHECK(observe(cache, build(bob, 2)).added.evictions == 1);
  CHECK_FALSE(exists(anns));
  CHECK(json(ann, "explain")["misses"].items().size() == 2);

  const ListedEntry bobs = cache.entries().at(0);
  flip_byte(bobs.path, bobs.size / 2);
  CHECK(observe(cache, build(ann, 2)).added.stores == 1);
  CHECK(json(bob, "prune", {"--older-than", "0"})["removed"].integer() == 1);
  run_ok(as(bob, cache.command("stats", {"--zero"})));
  CHECK(cache.stats().builds == 0);
}

TEST_CASE_METHOD(Team, "a member takes over the lease of another who was killed", "[O4][P2]") {
  cache.variables["SYCLCACHE_LEASE_TAKEOVER"] = "1h";
  os::ChildProcess builder(build(ann, 1));
  wait_until([this] {
    const std::vector<std::string> leases = cache.litter();
    return !leases.empty() && !read_file(concat(cache.root, '/', leases[0])).empty();
  });
  REQUIRE(::kill(builder.id(), SIGKILL) == 0);
  REQUIRE(builder.wait(patience).signal == SIGKILL);
  CHECK(verdict(bob, 1) == "stored");
  CHECK(cache.litter().empty());
}

TEST_CASE_METHOD(Team, "what a member dies before sharing shuts nobody out", "[O4]") {
  give(cache.scratch.folder("cache/v1"), ann, team, 02700);
  CHECK(verdict(bob, 1) == "stored");

  const std::string entry = cache.entries().at(0).path;
  const std::string shard = entry.substr(0, entry.rfind('/'));
  const uid_t next = GENERATE(ann, bob);
  REQUIRE(::unlink(entry.c_str()) == 0);
  give(shard, ann, team, 02700);
  for (const char* name : {usage_name, counters_name, misses_name}) {
    give(cache.scratch.write(concat("cache/v1/", name), ""), ann, team, 0600);
  }
  CHECK(verdict(next, 1) == "stored");
  CHECK(verdict(next == ann ? bob : ann, 1) == "hit");
  CHECK(json(bob, "explain")["misses"].items().size() == 1);
}

TEST_CASE_METHOD(Team, "another user's root is used only if it is named as read-only") {
  give(cache.root, ann, ann, 0755);
  CHECK(verdict(ann, 1) == "stored");
  cache.variables["SYCLCACHE_MODE"] = "require-hit";
  const os::ProcessResult refused = run(build(bob, 1));
  CHECK(refused.status == 1);
  CHECK_THAT(refused.errors, contains(concat("belongs to user ", ann)));

  cache.variables["SYCLCACHE_READONLY_DIRS"] = cache.root;
  cache.root = cache.scratch / concat(bob, "/cache");
  CHECK(verdict(bob, 1) == "hit");
}

TEST_CASE("root's maintenance in a user's tree full of links reaches nothing outside") {
  need_root();
  // It has the same names as the user's, so that every link leads to something that looks right.
  const Cache outside;
  Cache cache;
  const ListedEntry secret = add_entry(outside, {.kernel = "secret", .device = "Secret GPU"});
  const std::string precious = outside.scratch.write("cache/precious", "Secret text");
  const std::string entry = secret.path.substr(outside.root.size());
  const std::string shard = entry.substr(0, entry.rfind('/'));
  add_entry(cache);
  cache.scratch.folder("cache" + shard);
  run_ok(clean_command(cache.scratch, {"chown", "-R", concat(ann, ':', ann), cache.root}));

  const auto plant = [&](const std::string& target, const std::string& path, bool hard = false) {
    run_ok(clean_command(cache.scratch, {"rm", "-rf", path}));
    REQUIRE((hard ? ::link : ::symlink)(target.c_str(), path.c_str()) == 0);
    REQUIRE((hard || ::lchown(path.c_str(), ann, ann) == 0));
  };
  bool refused = false;
  bool can_hold_limit = true;
  SECTION("the root") {
    plant(outside.root, cache.root);
    refused = true;
  }
  SECTION("a folder above the root") {
    plant(outside.scratch.path(), cache.scratch / "above");
    cache.root = cache.scratch / "above/cache";
    refused = true;
  }
  SECTION("v1") {
    plant(outside.root + "/v1", cache.root + "/v1");
    can_hold_limit = false;
  }
  SECTION("a shard") {
    plant(outside.root + shard, cache.root + shard);
  }
  SECTION("an entry") {
    plant(secret.path, cache.root + entry);
  }
  SECTION("every file") {
    const bool hard = GENERATE(false, true);
    make_older(precious, 7200);
    for (const char* name : {usage_name, limit_name, counters_name, misses_name, removals_name}) {
      plant(precious, concat(cache.root, "/v1/", name), hard);
    }
    for (const std::string& suffix : Arguments{"", ".lease.0", ".tmp." + std::string(32, '0')}) {
      plant(precious, concat(cache.root, entry, suffix), hard);
    }
  }

  const std::string before = state_of(cache.scratch, outside.root);
  for (const auto& [verb, arguments] :
       std::vector<std::pair<std::string, Arguments>>{{"list", {}},
                                                      {"explain", {}},
                                                      {"verify", {"--repair"}},
                                                      {"stats", {"--zero"}},
                                                      {"limit", {"1G"}},
                                                      {"prune", {"--older-than", "0"}},
                                                      {"clear", {}}}) {
    const os::ProcessResult result = cache.cli(verb, arguments);
    CAPTURE(verb, result);
    CHECK((result.status == 2) == (refused || (verb == "limit" && !can_hold_limit)));
    CHECK_THAT(result.output + result.errors, !contains("Secret"));
    CHECK(state_of(cache.scratch, outside.root) == before);
  }
  // What root has created is the user's.
  const Arguments find_roots{"find",  cache.scratch / "cache", "-user", "0", "!", "-samefile",
                             precious};
  CHECK(run_ok(clean_command(cache.scratch, find_roots)).output.empty());
}

} // namespace syclcache::test
