// `doctor -- PROGRAM` on real drivers.
#include "support/answers.hpp"
#include "support/client.hpp"
#include "support/paths.hpp"
#include "system/hook/level_zero.hpp"

#include <csignal>

namespace syclcache::test {
namespace {

struct ProgramFixture {
  Cache cache;
  Stack stack = Stack::intel_cpu();
  std::string kernel = write_kernel(cache.scratch, 1);

  os::Command command(Arguments program) const {
    program.insert(program.begin(), {"--json", "--"});
    return stack.wrap(cache.command("doctor", program));
  }

  Diagnosis diagnose(const Arguments& program) const { return Diagnosis(command(program)); }

  /// In the script, "$@" is the client with its kernel.
  Diagnosis diagnose_script(const std::string& script) const {
    return diagnose({"sh", "-c", script, "sh", test_program("opencl_client"), kernel});
  }
};

Json only_process(const Diagnosis& diagnosis) {
  INFO(diagnosis.all);
  const std::vector<Json> processes = diagnosis.json["processes"].items();
  REQUIRE(processes.size() == 1);
  return processes.front();
}

} // namespace

TEST_CASE_METHOD(ProgramFixture,
                 "doctor names a program's loader and driver, its misses and its hits") {
  const Diagnosis cold = diagnose(client({kernel}));
  CHECK(cold.status == 0);
  CHECK_THAT(cold.errors, contains(result_line(1)));
  CHECK_THAT(cold.all, contains("ok opencl_hook: reached by opencl_client, with the loader /"));
  CHECK_THAT(cold.all, contains("ok miss: 1 miss in opencl_client (never built"));
  const Json opencl = only_process(cold)["opencl"];
  CHECK_THAT(opencl["loader"].text(), contains("/libOpenCL.so"));
  CHECK_THAT(opencl["devices"].items().at(0).text(), contains("/libintelocl.so"));
  CHECK(only_process(cold)["level_zero"]["hook"].text() == "unused");

  const Diagnosis changed = diagnose(client({"--options", "-DA", kernel}));
  CHECK_THAT(changed.all,
             contains("(the option list was empty, and is now '-DA'), built and stored"));
  CHECK(changed.json["misses"].items().at(0)["cause"].text() == "differs");

  const std::string text = run_ok(stack.wrap(cache.command("doctor", client({kernel})))).output;
  CHECK(text.starts_with(result_line(1)));
  CHECK_THAT(text, contains("opencl_client: 1 hit, 0 misses, 0 declined"));
  CHECK(text.ends_with("No problems found.\n"));
  CHECK(cache.stats().hits == 1);
  CHECK(files_under(cache.scratch / "tmp").empty());
}

TEST_CASE_METHOD(ProgramFixture,
                 "doctor explains a miss against the cache that the program has chosen") {
  diagnose_script(R"("$@")");
  const std::string other = cache.scratch / "other";
  CHECK_THAT(
      run_ok(command({"env", "SYCLCACHE_DIR=" + other, test_program("opencl_client"), kernel}))
          .output,
      contains("has used the cache in " + other) && contains("never built"));
}

TEST_CASE_METHOD(ProgramFixture, "doctor waits for PoCL's entry, and does not blame the helper") {
  stack = Stack::pocl();
  // The helper has no hook, and runs while the script still does.
  const Diagnosis diagnosis = diagnose(
      {paths::cli, "run", "--wait", "--", test_program("opencl_client"), "--build-only", kernel});
  CHECK(diagnosis.problems.empty());
  CHECK(only_process(diagnosis)["misses"].integer() == 1);
  CHECK(diagnosis.json["misses"].items().at(0)["outcome"].text() == "stored");
}

TEST_CASE_METHOD(ProgramFixture,
                 "doctor says why a build was declined or not stored, in any mode") {
  SECTION("declined") {
    const std::string dated =
        cache.scratch.write("dated.cl", "constant char day[] = __DATE__;\n" + read_file(kernel));
    CHECK_THAT(diagnose(client({dated})).problems,
               contains("declined: 1 build of opencl_client: the source cannot be tracked: it uses "
                        "__DATE__ in line 1 -- Take the date"));
    const Diagnosis mixed = diagnose(client({dated, kernel}));
    CHECK_THAT(mixed.all, contains("note declined"));
    CHECK(mixed.status == 0);
  }
  SECTION("too large") {
    cache.variables["SYCLCACHE_MAX_SIZE"] = "4096";
    CHECK_THAT(diagnose(client({kernel})).problems,
               contains("built but not stored: an entry of") && contains("-- Raise"));
  }
  SECTION("read-only") {
    cache.variables["SYCLCACHE_MODE"] = "read-only";
    CHECK_THAT(diagnose(client({kernel})).all,
               contains("built but not stored: the mode is read-only"));
    CHECK_FALSE(exists(cache.root));
  }
  SECTION("turned off inside") {
    const Diagnosis diagnosis = diagnose_script(R"(SYCLCACHE_MODE=off "$@")");
    CHECK(only_process(diagnosis)["opencl"]["hook"].text() == "off");
    CHECK_THAT(diagnosis.problems, contains("turned off by the settings"));
    CHECK_THAT(diagnosis.all, !contains("builds:"));
  }
}

TEST_CASE_METHOD(ProgramFixture,
                 "doctor tells a program with its own cache from one that makes nothing") {
  const Arguments program = client({"--own-cache", cache.scratch / "binary", kernel});
  CHECK(only_process(diagnose(program))["misses"].integer() == 1);
  const Diagnosis warm = diagnose(program);
  CHECK(warm.status == 0);
  CHECK_THAT(
      warm.all,
      contains("opencl_client built nothing and loaded 1 binary: it has a cache of its own"));

  const Diagnosis idle = diagnose(client({"absent.cl"}));
  CHECK_THAT(idle.all, contains("reached by opencl_client") &&
                           contains("built no device code and loaded none"));
  CHECK_THAT(idle.problems, contains("command: it ended with status 1"));
  CHECK(idle.json["exit_status"].integer() == 1);
}

TEST_CASE_METHOD(ProgramFixture, "doctor says whether a loader without layers is reached",
                 "[linkage]") {
  const auto [file, reason] = GENERATE(table<std::string, std::string>(
      {{"libOpenCL-1a2b3c.so.1", "libOpenCL-1a2b3c.so.1 does not support layers"},
       {"libvendor.so", "it may have a loader without layers built in"}}));
  cache.variables["LD_PRELOAD"] = cache.scratch.write(file, loader_without_layers());
  const Diagnosis reached = diagnose(client({kernel}));
  CHECK(reached.problems.empty());
  CHECK_THAT(only_process(reached)["opencl"]["loader"].text(), contains(file));
  CHECK(only_process(reached)["misses"].integer() == 1);

  cache.variables["SYCLCACHE_HOOKS"] = "opencl";
  const Diagnosis diagnosis = diagnose(client({kernel}));
  CHECK(diagnosis.status == 1);
  CHECK_THAT(diagnosis.problems, contains("opencl_hook: not reached by opencl_client") &&
                                     contains(reason) && contains("SYCLCACHE_HOOKS=all"));
  CHECK_THAT(diagnosis.all, contains("libintelocl") && !contains("builds:"));
}

TEST_CASE_METHOD(ProgramFixture,
                 "doctor follows children and orphans, also those that lose variables",
                 "[linkage]") {
  SECTION("a cleared environment beside a whole one") {
    const Diagnosis diagnosis = diagnose_script(
        R"("$@"; "$@"; (env -i OCL_ICD_VENDORS="$OCL_ICD_VENDORS" LD_LIBRARY_PATH="$LD_LIBRARY_PATH" "$@" &) | cat)");
    CHECK(diagnosis.json["processes"].items().size() == 3);
    CHECK_THAT(diagnosis.all, contains("opencl_client: 1 hit, 1 miss"));
    CHECK_THAT(diagnosis.problems,
               contains("without OPENCL_LAYERS, in an environment that was cleared"));
  }
  SECTION("no way to report") {
    CHECK_THAT(diagnose_script(R"(env -u SYCLCACHE_DIAGNOSIS_FILE "$@")").problems,
               contains("reached by opencl_client, but what it did is not known"));
  }
  SECTION("forks that do nothing") {
    CHECK(diagnose(client({"--threads", "2", "--fork", kernel})).problems.empty());
  }
}

TEST_CASE_METHOD(ProgramFixture, "doctor reports on a program that is killed") {
  SECTION("after a hit") {
    cache.run_ok(stack, client({kernel}));
    const Diagnosis diagnosis = diagnose(client({"--die", kernel}));
    CHECK(only_process(diagnosis)["hits"].integer() == 1);
    CHECK(diagnosis.json["signal"].integer() == SIGKILL);
    CHECK_THAT(diagnosis.problems, contains("killed by signal 9"));
  }
  SECTION("during a build, by a signal to the doctor") {
    os::ChildProcess doctor(command(slow_program()));
    // This is how the file spells the start of a miss.
    wait_until([&] {
      return std::ranges::any_of(files_under(cache.scratch / "tmp"), [&](const std::string& name) {
        return name.starts_with("syclcache-summary") &&
               read_file(cache.scratch / ("tmp/" + name)).find("kind6") != std::string::npos;
      });
    });
    ::kill(doctor.id(), SIGTERM);
    CHECK_THAT(Diagnosis(doctor.wait(patience)).all,
               contains("had not ended when the command did") &&
                   contains("note command: it was killed"));
  }
}

TEST_CASE_METHOD(ProgramFixture, "doctor says so if a command uses neither API, or cannot be run") {
  const Diagnosis diagnosis = diagnose({"sh", "-c", "echo '{'; exit 127"});
  CHECK_THAT(diagnosis.problems,
             contains("none was seen to start a driver") && contains("status 127"));
  CHECK(diagnosis.json["processes"].items().empty());
  const auto absent = cache.cli("doctor", {"--", "no-such-program"});
  CHECK(absent.status == 127);
  CHECK(absent.output.empty());
  CHECK(cache.cli("doctor", {"--ocloc", "x", "--", "true"}).status == 2);
  CHECK(cache.cli("doctor", {"--keep-other-caches"}).status == 2);
}

TEST_CASE_METHOD(ProgramFixture, "doctor finds no fault with a DPC++ program on either API") {
  stack = gpu_of(Driver::Sid);
  const std::string api = GENERATE("opencl", "level_zero");
  cache.variables["ONEAPI_DEVICE_SELECTOR"] = api + ":gpu";
  const Diagnosis diagnosis = diagnose({test_program("features"), "--build-only", "constants"});
  CHECK(diagnosis.problems.empty());
  const Json process = only_process(diagnosis);
  CHECK(process[api]["hook"].text() == "reached");
  CHECK(process[api]["devices"].items().size() == 1);
  CHECK(process["misses"].integer() == cache.stats().misses);
}

TEST_CASE_METHOD(ProgramFixture, "doctor follows a program on Level Zero") {
  stack = gpu_of(Driver::Sid);
  const std::string binary = cache.scratch / "module.bin";
  const Diagnosis cold = diagnose(ze_client({"--save", binary, test_program("add_seven.spv")}));
  CHECK(cold.problems.empty());
  CHECK_THAT(cold.all,
             contains("level_zero_hook: reached by ze_linked") && contains("0 hits, 1 miss"));
  CHECK_THAT(only_process(cold)["level_zero"]["devices"].dump(), contains("libze_intel_gpu"));
  CHECK_THAT(diagnose(ze_client({"--native", binary})).all,
             contains("ze_linked built nothing and loaded 1 binary"));
}

TEST_CASE_METHOD(ProgramFixture,
                 "doctor tells an idle program on Level Zero from one that passes the hook by",
                 "[linkage]") {
  stack = gpu_of(Driver::Debian12);
  const std::string spirv = test_program("add_seven.spv");
  SECTION("idle") {
    // It starts the driver before it looks at its arguments.
    CHECK_THAT(diagnose({ze_file("ze_tables")}).all,
               contains("level_zero_hook: reached by ze_tables") &&
                   contains("built no device code"));
  }
  SECTION("RTLD_DEEPBIND") {
    CHECK_THAT(diagnose({"env", "DEEPBIND=1", ze_file("ze_plugin_host"), spirv}).problems,
               contains("not reached by ze_plugin_host") && contains("RTLD_DEEPBIND"));
  }
  SECTION("RTLD_DEEPBIND for the loader alone") {
    CHECK_THAT(diagnose({"env", "DEEPBIND=1", ze_file("ze_opened"), spirv}).problems,
               contains("declined: 1 build of ze_opened") && contains("without RTLD_DEEPBIND"));
  }
  SECTION("a loader that is part of another library") {
    cache.variables["LD_PRELOAD"] = cache.scratch.write(
        "libvendor.so", read_file("/usr/lib/x86_64-linux-gnu/libze_loader.so.1"));
    CHECK_THAT(diagnose({ze_file("ze_opened"), spirv}).problems,
               contains("it has a loader built in"));
  }
}

} // namespace syclcache::test
