// Roots that are missing, unusable or strange. The program runs all the same.
#include "os/text.hpp"
#include "support/answers.hpp"
#include "support/cache.hpp"
#include "support/catch.hpp"
#include "support/client.hpp"
#include "support/paths.hpp"

#include <unistd.h>

namespace syclcache::test {
namespace {

struct Workload {
  Stack stack = Stack::intel_cpu();
  Cache cache;

  os::Command command(int value) const {
    return cache.run_command(stack, client({write_kernel(cache.scratch, value)}));
  }

  void check_runs(int value) const { CHECK(run_ok(command(value)).output == result_line(value)); }

  os::Command doctor() const { return stack.wrap(cache.command("doctor", {"--json"})); }

  /// It must find this one problem, with a remedy.
  static void check_diagnosis(const os::Command& doctor, const std::string& problem,
                              const std::string& remedy) {
    const Diagnosis diagnosis(doctor);
    CHECK(diagnosis.status == 1);
    CHECK(split(diagnosis.problems, "\n").size() == 1);
    CHECK_THAT(diagnosis.problems, contains(problem));
    CHECK_THAT(diagnosis.problems, contains(" -- " + remedy));
  }

  /// The log must say why, with these words.
  static void check_runs_uncached(os::Command command, int value, const std::string& reason) {
    command.environment["SYCLCACHE_LOG"] = "warning";
    const os::ProcessResult result = run_ok(command);
    CHECK(result.output == result_line(value));
    CHECK_THAT(result.errors, contains("not stored"));
    CHECK_THAT(result.errors, contains(reason));
  }
};

} // namespace

TEST_CASE_METHOD(Workload, "a missing root is created with its parents and is private") {
  cache.root = cache.scratch / "not/yet/there";
  const Diagnosis diagnosis(doctor());
  CHECK(diagnosis.status == 0);
  CHECK_THAT(diagnosis.all, contains(cache.root + " does not exist yet"));
  CHECK_FALSE(exists(cache.scratch / "not"));

  check_runs(1);
  CHECK(cache.entries().size() == 1);
  CHECK((os::status_of(cache.root)->permissions & 0777) == 0700);
}

TEST_CASE_METHOD(Workload, "a root on a read-only disk still gives hits") {
  check_runs(1);
  const Arguments read_only = {"--ro-bind", cache.root, cache.root};

  cache.variables["SYCLCACHE_MODE"] = "require-hit";
  CHECK(run_ok(with_mounts(read_only, command(1))).output == result_line(1));
  cache.variables.clear();
  check_runs_uncached(with_mounts(read_only, command(2)), 2, "Read-only file system");
  check_diagnosis(with_mounts(read_only, doctor()), "Read-only file system",
                  "Choose another cache root, or set SYCLCACHE_MODE=read-only");
}

TEST_CASE_METHOD(Workload, "a root may be a symbolic link") {
  const std::string target = cache.scratch.folder("elsewhere");
  REQUIRE(::symlink(target.c_str(), cache.root.c_str()) == 0);
  check_runs(1);
  check_runs(1);
  const Diagnosis diagnosis(doctor());
  CHECK(diagnosis.status == 0);
  CHECK_THAT(diagnosis.all, contains(concat("(a symbolic link to ", target, "): 1 entry")));
  cache.root = target;
  CHECK(cache.stats().hits == 1);
}

TEST_CASE_METHOD(Workload, "a root that is a link to itself stops nothing") {
  REQUIRE(::symlink(cache.root.c_str(), cache.root.c_str()) == 0);
  check_runs_uncached(command(1), 1, cache.root);
  check_diagnosis(doctor(), "symbolic links", "Mend that path");
}

TEST_CASE_METHOD(Workload, "a root that is a link to nothing stops nothing") {
  REQUIRE(::symlink("unmounted", cache.root.c_str()) == 0);
  check_runs_uncached(command(1), 1, cache.root);
  check_diagnosis(doctor(), "leads nowhere", "Create the folder");
}

TEST_CASE_METHOD(Workload, "a root that is a file is left as it is") {
  write_file(cache.root, "my notes");
  check_runs_uncached(command(1), 1, cache.root);
  check_diagnosis(doctor(), cache.root + " is not a directory", "Move it away");
  CHECK(read_file(cache.root) == "my notes");
}

TEST_CASE_METHOD(Workload, "a program runs with no HOME and no root named") {
  os::Command homeless = stack.wrap(
      launched_by({paths::cli, "run", "--"},
                  clean_command(cache.scratch, client({write_kernel(cache.scratch, 1)}))));
  os::Command homeless_doctor =
      stack.wrap(clean_command(cache.scratch, {paths::cli, "doctor", "--json"}));
  for (const char* name : {"HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"}) {
    homeless.environment.erase(name);
    homeless_doctor.environment.erase(name);
  }
  check_runs_uncached(homeless, 1, "SYCLCACHE_DIR");
  check_diagnosis(homeless_doctor, "HOME is not set", "Set SYCLCACHE_DIR");
}

TEST_CASE_METHOD(Workload, "junk in the bookkeeping files loses no entry") {
  const std::size_t size = GENERATE(0, 5, 1 << 20);
  CAPTURE(size);
  check_runs(1);
  for (const char* name : {"syclcache.usage", "syclcache.counters", "syclcache.misses"}) {
    const std::string path = concat(cache.root, "/v1/", name);
    REQUIRE(exists(path));
    write_file(path, std::string(size, '\xfe'));
  }
  // An empty file is as good as a new one.
  const Diagnosis diagnosis(doctor());
  CHECK(split(diagnosis.problems, "\n").size() == (size == 0 ? 0 : 3));
  if (size != 0) {
    CHECK_THAT(diagnosis.problems, contains("syclcache.counters holds junk"));
  }

  check_runs(2);
  check_runs(1);
  check_runs(2);
  const Stats stats = cache.stats();
  CHECK(stats.builds == 1);
  CHECK(stats.hits == 2);
  CHECK(stats.evictions == 0);
  CHECK(cache.entries().size() == 2);
  CHECK(cache.json("explain")["recorded"].integer() == 1);
  CHECK(Diagnosis(doctor()).problems.empty());
}

} // namespace syclcache::test
