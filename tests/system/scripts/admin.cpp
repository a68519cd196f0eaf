// The scripts, timers and module file for administrators, as they are installed.
#include "support/client.hpp"
#include "support/skip.hpp"
#include "system/entries.hpp"
#include "system/ocloc.hpp"

#include <sys/stat.h>
#include <unistd.h>

namespace syclcache::test {
namespace {

constexpr std::int64_t day = 86'400;

std::string built(std::string_view script) {
  return concat(paths::cli, '-', script);
}

/// Its cache is the default one of the commands' user.
struct Site : Cache {
  std::string prefix;

  explicit Site(std::string_view folder = "the 100% prefix") : prefix(scratch / folder) {
    root = scratch.folder("home/.cache") + "/syclcache";
    output_of({paths::cmake, "--install", paths::build_dir, "--prefix", prefix});
  }

  std::string output_of(Arguments arguments) const {
    return test::run_ok(clean_command(scratch, std::move(arguments))).output;
  }
};

ListedEntry add_damaged_entry(const Cache& cache) {
  ListedEntry entry = add_entry(cache, {.kernel = "damaged"});
  flip_byte(entry.path, entry.size - 10);
  return entry;
}

/// Runs the program on an old GPU driver, so that it has a profile and nothing is built ahead.
void record_profile(Cache& cache, const Arguments& program) {
  cache.variables["SYCLCACHE_AHEAD"] = "0";
  cache.run_ok(Stack::debian12_gpu("pvc"), program);
  wait_until([&] { return !cache.json("list", {"--profiles"})["profiles"].items().empty(); });
  cache.wait_for_entries();
  cache.variables.erase("SYCLCACHE_AHEAD");
}

os::Command refill_command(const Cache& cache, const Arguments& arguments) {
  return launched_by({built("refill"), "--dir", cache.root},
                     clean_command(cache.scratch, arguments));
}

/// A machine whose only accounts are those that the test makes up.
struct Accounts : Site {
  std::string passwd = "root:x:0:0::/nonexistent:/bin/sh\n";

  Accounts() {
    if (::geteuid() != 0) {
      skip("acting as other users needs root; run the tests as root");
    }
    REQUIRE(::chmod(scratch.path().c_str(), 0755) == 0);
    output_of({"chmod", "-R", "a+rX", prefix});
  }

  /// Returns a damaged entry in the new user's cache.
  ListedEntry add(const std::string& name, int uid) {
    const std::string home = scratch.folder(name);
    passwd += concat(name, ":x:", uid, ':', uid, "::", home, ":/bin/sh\n");
    root = scratch.folder(name + "/.cache") + "/syclcache";
    ListedEntry entry = add_damaged_entry(*this);
    add_entry(*this);
    output_of({"chown", "-R", concat(uid, ':', uid), home});
    return entry;
  }

  os::ProcessResult sweep(const Arguments& arguments) const {
    const std::string file = scratch.write("passwd", passwd);
    os::Command command =
        launched_by({prefix + "/bin/syclcache-sweep"}, clean_command(scratch, arguments));
    // Were this passed on, no user's cache would be found.
    command.environment["SYCLCACHE_DIR"] = scratch / "roots own";
    return run(with_mounts({"--ro-bind", file, "/etc/passwd", "--ro-bind",
                            scratch.write("nsswitch.conf", "passwd: files\ngroup: files\n"),
                            "/etc/nsswitch.conf"},
                           command));
  }
};

} // namespace

TEST_CASE("The nightly script repairs, and prunes by the rules and to the cache's limit") {
  const Cache cache;
  const auto damaged = add_damaged_entry(cache);
  const auto old = add_entry(cache, {.kernel = "old", .age_seconds = 40 * day});
  const auto large = add_entry(cache, {.binary_size = 2 << 20, .age_seconds = day});
  const auto fresh = add_entry(cache, {.kernel = "fresh"});
  cache.json("limit", {"1M"});
  const auto nightly = [&](const Arguments& arguments) {
    return run(launched_by({built("nightly"), "--dir", cache.root},
                           clean_command(cache.scratch, arguments)));
  };
  CHECK(nightly({"--older-than"}).status == 2);
  CHECK(nightly({"--dry-run"}).status == 2);
  CHECK(exists(damaged.path));

  expect_success(nightly({"--older-than=30d", "--max-size", "1G"}));
  CHECK_FALSE(exists(damaged.path));
  CHECK_FALSE(exists(old.path));
  CHECK(exists(large.path));

  CHECK(nightly({"--older-than", "long"}).status == 2);
  CHECK_FALSE(exists(large.path));
  CHECK(exists(fresh.path));
}

TEST_CASE("systemd accepts the units, cron's lines work, and nothing is enabled") {
  need_installed("/usr/bin/systemd-analyze");
  const Site site;
  // It also checks that the programs exist, and reports misspelt keys without failing.
  CHECK(site.output_of({"sh", "-ec", R"(
    export XDG_RUNTIME_DIR=$TMPDIR
    systemd-analyze verify --man=no "$0"/lib/systemd/system/* 2>&1
    systemd-analyze verify --man=no --user "$0"/share/systemd/user/* 2>&1)",
                        site.prefix}) == "");
  CHECK_THAT(join(files_under(site.prefix), "\n/"), !contains(".wants") && !contains("/etc/"));

  // As cron reads a line: five times, then a command in which % must have a backslash.
  const auto damaged = add_damaged_entry(site);
  CHECK(
      site.output_of({"sh", "-c", R"(sed -E '/[^\\]%/d; s/\\%/%/g; s/^([0-9*]+ ){5}//' "$0" | sh)",
                      site.prefix + "/share/syclcache/cron/user"}) == "");
  CHECK_FALSE(exists(damaged.path));
}

TEST_CASE("The sweep works as each owner, and goes on after one whose cache it cannot tend") {
  Accounts accounts;
  const auto service = accounts.add("service", 500);
  const auto confused = accounts.add("confused", 4001);
  accounts.scratch.write("confused/.config/syclcache/config.toml", "max_size = 'big'");
  const auto bound = accounts.add("bound", 4002);
  // Only root could remove this one.
  REQUIRE(::chmod(bound.path.substr(0, bound.path.rfind('/')).c_str(), 0500) == 0);
  const auto plain = accounts.add("plain", 4003);
  REQUIRE(::unlink((accounts.root + "/v1/syclcache.usage").c_str()) == 0);
  accounts.passwd += concat("idle:x:4004:4004::", accounts.scratch.folder("idle"), ":/bin/sh\n");
  accounts.output_of({"chown", "4004:4004", accounts.scratch / "idle"});

  const os::ProcessResult result = accounts.sweep({});
  CAPTURE(result);
  CHECK(result.status == 1);
  CHECK_THAT(result.errors, contains("confused: exit status 2") &&
                                contains("bound: exit status 1") && !contains("idle") &&
                                !contains("plain"));
  CHECK((exists(service.path) && exists(confused.path) && exists(bound.path)));
  CHECK_FALSE(exists(plain.path));
  CHECK(exists(accounts.root + "/v1/syclcache.usage"));
  CHECK(accounts.output_of({"find", accounts.scratch / "plain", "!", "-uid", "4003"}) == "");
  CHECK(accounts.output_of({"ls", "-A", accounts.scratch / "idle"}) == "");

  const std::string of_service = accounts.scratch / "service/.cache/syclcache";
  CHECK(accounts.sweep({"--older-than", "30", of_service}).status == 2);
  accounts.output_of({"ln", "-s", of_service, "link"});
  CHECK_THAT(accounts.sweep({accounts.scratch / "link//"}).errors,
             contains("nothing is done as root"));
  CHECK(exists(service.path));

  expect_success(accounts.sweep({"--older-than", "30d", of_service}));
  CHECK_FALSE(exists(service.path));
  CHECK_THAT(accounts.sweep({"root", accounts.prefix, "stranger"}).errors,
             contains("root: nothing is done as root") && contains("': nothing is done as root") &&
                 contains("no account 'stranger'"));
}

TEST_CASE("The sweep gives up on an owner who takes too long") {
  Accounts accounts;
  accounts.add("stuck", 4001);
  accounts.add("next", 4002);
  // Stands for a home folder on a server that does not answer.
  write_file(accounts.prefix + "/bin/syclcache",
             "#!/bin/sh\n[ $USER = stuck ] && sleep 1000\necho \"uid $(id -u) groups $(id -G)\"\n");
  accounts.output_of({"chmod", "755", accounts.prefix + "/bin/syclcache"});
  const os::ProcessResult result = accounts.sweep({"--timeout", "3s"});
  CHECK(result.status == 1);
  CHECK_THAT(result.errors, contains("stuck: given up after 3s"));
  CHECK_THAT(result.output, contains("next:\n  uid 4002 groups 4002\n"));
}

TEST_CASE("A refill removes what it has replaced once its driver is out of use, unless it fails") {
  const Setup setup(sid_ocloc());
  const auto precompile_with = [&](const std::string& ocloc, int number) {
    setup.json("precompile", {"--ocloc", ocloc, "--target", "pvc",
                              setup.scratch.write("kernel.cl", kernel_adding(number))});
  };
  const auto refill = [&](const Arguments& more = {"--stale-after", "30d"}) {
    return run(
        launched_by({built("refill"), "--dir", setup.root, "--target=pvc", "--ocloc", setup.ocloc},
                    clean_command(setup.scratch, more)));
  };
  const auto use_ocloc = [&](std::string_view fault) {
    write_file(setup.ocloc, concat("#!/bin/sh\ncase $* in */input.*) ", fault, ";; esac\nexec '",
                                   sid_ocloc(), "' \"$@\"\n"));
    REQUIRE(::chmod(setup.ocloc.c_str(), 0700) == 0);
  };
  need_installed(debian_ocloc);
  precompile_with(debian_ocloc, 1);
  const ListedEntry old = setup.entries().at(0);
  precompile_with(sid_ocloc(), 2);
  make_older(old.path, 40 * day);

  use_ocloc("exit 1");
  CHECK(refill().status == 1);
  CHECK(exists(old.path));

  use_ocloc(":");
  make_older(old.path, -39 * day);
  expect_success(refill());
  CHECK(exists(old.path));
  make_older(old.path, 40 * day);
  // No program has used the new driver here. Hosts with the old one may only be reading the store.
  for (const ListedEntry& entry : setup.entries()) {
    make_older(entry.path, day);
  }
  expect_success(refill({}));
  expect_success(refill({}));
  CHECK(exists(old.path));
  expect_success(refill());
  CHECK_FALSE(exists(old.path));
  CHECK(setup.entries().size() == 2);
}

TEST_CASE("A refill of a full cache evicts no record, and says what to do") {
  const Setup setup(sid_ocloc());
  need_installed(debian_ocloc);
  setup.json("precompile", {"--ocloc", debian_ocloc, "--target", "pvc",
                            setup.scratch.write("kernel.cl", kernel_adding(1))});
  for (int number = 0; number < 8; ++number) {
    add_entry(setup, {.kernel = concat(number)});
  }
  setup.json("limit", {concat(setup.json("stats")["size"].integer())});
  const os::ProcessResult result =
      run(clean_command(setup.scratch, {built("refill"), "--dir", setup.root, "--target=pvc",
                                        "--ocloc", sid_ocloc()}));
  CHECK(result.status == 1);
  CHECK_THAT(result.errors, contains("the cache is full") && contains("syclcache limit"));
  CHECK(setup.entries().size() == 9);
  CHECK(setup.stats().evictions == 0);
}

TEST_CASE("After a refill of the recent profiles, the first run on a new driver builds nothing") {
  const Stack upgraded = Stack::sid_gpu("pvc");
  Cache cache;
  const Arguments program = client({"--build-only", write_kernel(cache.scratch, 7)});
  record_profile(cache, program);
  const auto refill = [&](const std::string& time) {
    const os::ProcessResult result =
        run_ok(upgraded.wrap(refill_command(cache, {"--used-within", time})));
    CHECK(result.errors == "");
    return result.output;
  };
  make_older(cache.json("list", {"--profiles"})["profiles"].items().at(0)["path"].text(), 20 * day);
  CHECK(refill("14d") == "");
  CHECK(cache.entries().size() == 1);

  refill("30d");
  CHECK(cache.entries().size() > 1);
  const Stats refilled = cache.stats();
  refill("30d");
  cache.run_ok(upgraded, program);
  CHECK(cache.stats().builds == refilled.builds);
  CHECK(cache.stats().hits > refilled.hits);
}

TEST_CASE("A refill of the recent profiles is silent with no cache, no profile or no device") {
  Cache cache;
  const auto refill = [&](const Arguments& arguments) {
    os::Command command = refill_command(cache, arguments);
    // The GPU driver finds no device unless it is told to simulate one.
    command.environment["OCL_ICD_VENDORS"] = cache.scratch.folder("no vendors");
    return run(command);
  };
  const auto check_silent = [&] {
    const os::ProcessResult result = refill({"--used-within=14d"});
    CHECK(result.status == 0);
    CHECK(result.output + result.errors == "");
  };
  check_silent();
  CHECK_FALSE(exists(cache.root));
  CHECK(refill({"--used-within", "long"}).status == 2);
  CHECK(refill({"--used-within", "14d", "--stale-after", "30d"}).status == 2);

  add_entry(cache);
  check_silent();

  record_profile(cache, client({"--build-only", write_kernel(cache.scratch, 7)}));
  check_silent();
  CHECK(cache.entries().size() == 2);

  const os::ProcessResult mistyped = refill({"--used-within=14d", "--target", "nonesuch"});
  CHECK(mistyped.status == 2);
  CHECK_THAT(mistyped.errors, contains("nonesuch"));
}

TEST_CASE("The module sets what env does, and unloading leaves the user's own settings") {
  const std::string modules = "/usr/share/modules/init/bash";
  need_installed(modules);
  const Stack stack = Stack::pocl();
  const Site site(GENERATE("prefix[1]", "the prefix"));
  const auto after = [&](const std::string& commands, const Arguments& program) {
    os::Command command =
        launched_by({"bash", "-c",
                     concat(". ", modules, R"( && module use "$0/share/syclcache/modulefiles" && )",
                            commands, R"( && exec "$@")"),
                     site.prefix},
                    clean_command(site.scratch, program));
    command.environment.insert({{"OPENCL_LAYERS", "/own/layer.so"},
                                {"LD_PRELOAD", "libm.so.6"},
                                {"ASAN_OPTIONS", "detect_leaks=0"},
                                {"SYCL_CACHE_PERSISTENT", "1"}});
    return run_ok(stack.wrap(command)).output;
  };
  const Arguments print = {"sh", "-c", "env | grep -E '^(OPENCL|LD|ASAN|SYCL|NEO)_' | sort"};
  const std::string load = "module load syclcache";
  const std::string before = after("true", print);
  CHECK(after(load, print) == after(R"sh(eval "$("$0/bin/syclcache" env)")sh", print));
  CHECK(after(load, print) != before);
  CHECK(after(load + " && module unload syclcache", print) == before);

  for (const char* hook : {"opencl", "level_zero"}) {
    const std::string choose = concat("export SYCLCACHE_HOOKS=", hook, " && ");
    CHECK(after(choose + load, print) ==
          after(choose + R"sh(eval "$("$0/bin/syclcache" env)")sh", print));
    CHECK(after(concat(load, " && ", choose, "module unload syclcache"), print) == before);
    CHECK(after(concat(choose, load, " && module unload syclcache"), print) == before);
    CHECK_THAT(after(concat("export SYCL_CACHE_MAX_DEVICE_IMAGE_SIZE=9 && ", choose, load,
                            " && module unload syclcache"),
                     print),
               contains("IMAGE_SIZE=9"));
  }

  CHECK(after(load, client({write_kernel(site.scratch, 7)})) == result_line(7));
  CHECK(Json(after(load, {"syclcache", "stats", "--json"}))["stores"].integer() == 1);
}

} // namespace syclcache::test
