// The hooks live in other people's processes, and must leave no mark there.
#include "support/binary.hpp"
#include "support/paths.hpp"
#include "support/sanitizers.hpp"
#include "system/hook/level_zero.hpp"

#include <algorithm>
#include <map>

namespace syclcache::test {
namespace {

Arguments host(std::string_view variant, const std::string& api) {
  return {ze_file(concat("watchful_host_", variant)), api, test_program("add_seven.spv")};
}

constexpr char untouched[] = "built\nerrno kept\numask 27\nlocale C.UTF-8\ndlerror clear\n";

} // namespace

TEST_CASE("each hook exports its entry points alone, and needs only libc and its unwinder",
          "[linkage]") {
  const std::map<std::string, Names> hooks = {
      {"libsyclcache-opencl-layer.so",
       {"clGetLayerInfo", "clInitLayer", "clInitLayerWithProperties",
        "syclcache_opencl_wrap_driver"}},
      {"libsyclcache-level-zero-worker.so",
       {"syclcache_level_zero_report_start", "syclcache_level_zero_worker_3"}},
      {"libsyclcache-level-zero-preload.so",
       {"SYCLCACHE", "dlsym", "syclcache_level_zero_busy", "zeModuleBuildLogDestroy",
        "zeModuleBuildLogGetString", "zeModuleCreate", "zeModuleDestroy", "zeKernelCreate",
        "zeModuleGetKernelNames", "zeModuleGetProperties", "zeModuleGetNativeBinary",
        "zeModuleGetGlobalPointer", "zeModuleGetFunctionPointer", "zeModuleDynamicLink",
        "zeModuleInspectLinkageExt", "zetModuleGetDebugInfo", "zelLoaderTranslateHandle",
        "zeDriverGetExtensionFunctionAddress"}}};
  for (const auto& [name, entry_points] : hooks) {
    CAPTURE(name);
    const std::string file = concat(paths::hook_dir, '/', name);
    CHECK(exported_by(file) == entry_points);
    // The preload library needs not even libc, which guest_libcs.cpp checks.
    if (!name.ends_with("preload.so")) {
      CHECK(needed_beyond_libc(file) == Names{"libgcc_s.so.1"});
    }
  }
}

TEST_CASE("the command needs neither API's loader") {
  for (const std::string& library : needed_beyond_libc(paths::cli)) {
    CHECK_THAT(library, !contains("OpenCL") && !contains("libze"));
  }
}

TEST_CASE("a program that uses one API does not get the other's loader or hook") {
  Cache cache;
  const auto libraries_of = [&](Arguments program) {
    program.insert(program.begin(), {"env", "LD_DEBUG=files"});
    return cache.run_ok(gpu_of(Driver::Debian12), program).errors;
  };
  const std::string spirv = test_program("add_seven.spv");

  CHECK_THAT(libraries_of({test_program("opencl_client"), "--build-only", spirv}),
             contains("opencl-layer") && !contains("libze_loader") &&
                 !contains("level-zero-worker"));
  CHECK_THAT(libraries_of(ze_client({spirv})),
             contains("level-zero-worker") && !contains("libOpenCL") && !contains("opencl-layer"));
  const std::string of_a_shell = libraries_of({"sh", "-c", ":"});
  CHECK_THAT(of_a_shell, contains("level-zero-preload") && !contains("level-zero-worker"));
  if (!is_sanitized()) {
    CHECK_THAT(of_a_shell, !contains("libstdc++"));
  }
  CHECK(cache.stats().stores == 2);
}

TEST_CASE("dlsym and dlerror answer as they do without the hook, and no loader is made up") {
  const Cache cache;
  const std::string bare = run_ok(clean_command(cache.scratch, {ze_file("ze_probe")})).output;
  REQUIRE_THAT(bare, contains("default zeModuleCreate: not found, undefined symbol") &&
                         contains("default probe: libze_probe_plugin.so, no error") &&
                         contains("weak symbol: unusable, no error") &&
                         contains("past a private loader, zeModuleCreate: not found"));
  CHECK(expect_success(cache.cli("run", {"--", ze_file("ze_probe")})).output == bare);
}

TEST_CASE("a build leaves errno, umask, locale and output alone, also in a sanitized program") {
  const std::string api = GENERATE("opencl", "level_zero");
  const std::string variant = GENERATE("plain", "address", "thread");
  if (is_sanitized() && variant != "plain") {
    return; // The plain one has this build's sanitizer, and a process can have only one.
  }
  CAPTURE(api, variant);
  Cache cache;
  // The sanitizers refuse the way in which the driver opens its compiler, and it has leaks and
  // races of its own.
  if (variant != "plain") {
    cache.variables = {{"DisableDeepBind", "1"},
                       {"ASAN_OPTIONS", "detect_leaks=0"},
                       {"TSAN_OPTIONS", "report_bugs=0"}};
  }

  for (const char* verdict : {"stored", "hit"}) {
    const Observation run = observe(cache, gpu_of(Driver::Debian12), host(variant, api));
    CHECK(run.verdict() == verdict);
    CHECK(run.result.output == untouched);
    CHECK(run.result.errors.empty());
  }
}

TEST_CASE("a thread that is cancelled in a hook finishes its build, and the host lives") {
  const std::string api = GENERATE("opencl", "level_zero");
  CAPTURE(api);
  const Cache cache;
  Arguments program = host("plain", api);
  program.emplace_back("cancel");
  for (const char* verdict : {"stored", "hit"}) {
    const Observation run = observe(cache, gpu_of(Driver::Debian12), program);
    CHECK(run.verdict() == verdict);
    CHECK(run.result.output == "built\n");
  }
}

TEST_CASE("a thread that is cancelled in a compile that was put off finishes it", "[asan]") {
  const Cache cache;
  const Arguments program = {ze_file("watchful_host_plain"), "opencl",
                             test_program("add_constant.spv"), "cancel-in-constant"};
  CHECK(cache.run_ok(Stack::intel_cpu(), program).output == "built\n");
}

TEST_CASE("an exception from the host's callback passes through the layer", "[asan]") {
  Cache cache;
  Arguments program = host("plain", "opencl");
  if (program.emplace_back(GENERATE("throw", "throw-in-link")) == "throw-in-link") {
    // The driver never gets to return the program that it has made.
    allow_leaks(cache.variables);
  }
  CHECK(cache.run_ok(gpu_of(Driver::Debian12), program).output == "caught\n");
}

TEST_CASE("a hit starts no thread, touches no signal and opens no socket") {
  const std::string api = GENERATE("opencl", "level_zero");
  CAPTURE(api);
  const Stack stack = gpu_of(Driver::Debian12);
  const Cache cache;
  Arguments program = host("plain", api);
  cache.run_ok(stack, program);

  const Arguments tracer =
      strace({"-o", "trace", "-e", "trace=%process,%signal,%network,umask,chdir,access"});
  program.insert(program.begin(), tracer.begin(), tracer.end());
  REQUIRE(observe(cache, stack, program).verdict() == "hit");
  const std::string trace = read_file(cache.scratch / "trace");
  const std::size_t start = trace.find("access(\"build starts");
  const std::size_t end = trace.find("access(\"build ends");
  REQUIRE((start < end && end != std::string::npos));
  for (const std::string& call : split(trace.substr(start, end - start), "\n")) {
    CAPTURE(call);
    CHECK(call.starts_with("access("));
  }
}

} // namespace syclcache::test
