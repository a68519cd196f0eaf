// Settings that change the code are part of the key. The rest of the environment is not.
#include "os/text.hpp"
#include "support/answers.hpp"
#include "support/catch.hpp"
#include "support/client.hpp"
#include "support/observation.hpp"

#include <algorithm>

namespace syclcache::test {
namespace {

/// One kernel, built again and again with different variables.
struct Experiment {
  Stack stack;
  Cache cache;
  Arguments program = client({"--build-only", write_kernel(cache.scratch, 1)});

  Observation with(const os::Environment& variables) {
    cache.variables = variables;
    cache.variables["SYCLCACHE_LOG"] = "info";
    return observe(cache, stack, program);
  }

  /// Whether `syclcache show` has this line for some entry.
  bool shows(const std::string& line) const {
    const std::vector<ListedEntry> entries = cache.entries();
    return std::any_of(entries.begin(), entries.end(), [&](const ListedEntry& entry) {
      return cache.cli("show", {entry.key}).output.find(line + '\n') != std::string::npos;
    });
  }

  void check_is_in_key(const std::string& name, const std::string& value) {
    CAPTURE(name, value);
    CHECK(with({{name, value}}).verdict() == "stored");
    CHECK(with({{name, value}}).verdict() == "hit");
    CHECK(shows(concat(name, " = ", value)));
    CHECK_THAT(why_it_missed(cache), contains(name + " was "));
    CHECK_THAT(why_it_missed(cache), contains(concat(", and is now '", value, '\'')));
  }
};

/// A kernel that adds 1, unless the driver is told to define VALUE.
std::string write_adjustable_kernel(const Scratch& scratch) {
  return scratch.write("adjustable.cl", "#ifndef VALUE\n#define VALUE 1\n#endif\n"
                                        "kernel void compute(global uint* out) {\n"
                                        "  out[get_global_id(0)] = get_global_id(0) + VALUE;\n}\n");
}

} // namespace

TEST_CASE("another CL_CONFIG_CPU_TARGET_ARCH is a miss") {
  Experiment experiment{Stack::intel_cpu()};
  experiment.program = client({write_kernel(experiment.cache.scratch, 1)});
  CHECK(experiment.with({}).verdict() == "stored");
  experiment.check_is_in_key("CL_CONFIG_CPU_TARGET_ARCH", "corei7");
  CHECK(experiment.with({{"CL_CONFIG_CPU_TARGET_ARCH", "corei7"}}).result.output == result_line(1));
  CHECK(experiment.with({}).verdict() == "hit");
}

TEST_CASE("other POCL_EXTRA_BUILD_FLAGS are a miss, and give the new result") {
  Experiment experiment{Stack::pocl()};
  experiment.program = client({write_adjustable_kernel(experiment.cache.scratch)});
  for (const char* verdict : {"stored", "hit"}) {
    for (const int value : {2, 3}) {
      const Observation seen =
          experiment.with({{"POCL_EXTRA_BUILD_FLAGS", concat("-DVALUE=", value)}});
      CHECK(seen.result.output == result_line(value));
      CHECK(seen.verdict() == verdict);
    }
  }
}

TEST_CASE("a setting of the GPU driver or its compiler is a miss, and show names it") {
  Experiment experiment{Stack::sid_gpu("dg2")};
  CHECK(experiment.with({}).verdict() == "stored");
  experiment.check_is_in_key("IGC_DisableLoopUnroll", "1");
  CHECK(why_it_missed(experiment.cache) ==
        "differs: IGC_DisableLoopUnroll was unset, and is now '1'");
  experiment.check_is_in_key("IGC_DisableLoopUnroll", "0");
  experiment.check_is_in_key("NEO_FP64_EMULATION", "1");
  CHECK(experiment.with({}).verdict() == "hit");
}

// Nothing runs on a simulated GPU, so the name of the kernel shows which code was loaded.
TEST_CASE("a debug key is a miss wherever the GPU driver reads it") {
  Experiment experiment{Stack::sid_gpu("pvc")};
  CHECK(experiment.with({}).verdict() == "stored");
  experiment.program.insert(experiment.program.end(), {"--kernel", "renamed"});
  const std::string rename = "-Dcompute=renamed";

  SECTION("in the environment") {
    experiment.check_is_in_key("InjectInternalBuildOptions", rename);
    experiment.check_is_in_key("NEO_InjectInternalBuildOptions", rename);
    experiment.check_is_in_key("NEO_OCL_InjectInternalBuildOptions", rename);
  }
  SECTION("in neo.config") {
    // The driver takes all of its debug keys from the file if there is one.
    std::string config = concat("InjectInternalBuildOptions = ", rename, '\n');
    for (const auto& [name, value] : experiment.stack.wrap({}).environment) {
      config += concat(name, " = ", value, '\n');
    }
    experiment.cache.scratch.write("neo.config", config);
    CHECK(experiment.with({}).verdict() == "stored");
    CHECK(experiment.with({}).verdict() == "hit");
    CHECK(experiment.shows("neo.config:InjectInternalBuildOptions = " + rename));
  }
}

TEST_CASE("any debug key of the GPU driver is a miss, and a name that only looks like one is not") {
  Experiment experiment{GENERATE(&Stack::debian12_gpu, &Stack::sid_gpu)("pvc")};
  CHECK(experiment.with({}).verdict() == "stored");
  CHECK(experiment.with({{"UseSharedCompilation", "false"}}).verdict() == "hit");
  experiment.check_is_in_key("EnableLocalMemory", "1");
}

TEST_CASE("SYCLCACHE_KEY_VARIABLES adds variables to the key") {
  Experiment experiment{Stack::pocl()};
  const auto verdict_with = [&experiment](const char* names, const char* value) {
    return experiment.with({{"SYCLCACHE_KEY_VARIABLES", names}, {"SITE_TUNING", value}}).verdict();
  };
  CHECK(verdict_with("UNRELATED", "a") == "stored");
  CHECK(verdict_with("UNRELATED", "b") == "hit");
  CHECK(verdict_with("UNRELATED:SITE_TUNING", "a") == "stored");
  CHECK(verdict_with("SITE_TUNING", "b") == "stored");
  CHECK(verdict_with("SITE_*", "a") == "hit");
  CHECK(experiment.shows("SITE_TUNING = b"));
}

TEST_CASE("a run that dumps shaders gets a real build, and its dump") {
  Experiment experiment{Stack::sid_gpu("pvc")};
  CHECK(experiment.with({}).verdict() == "stored");

  const std::string dump = experiment.cache.scratch.folder("dump");
  const Observation seen =
      experiment.with({{"IGC_ShaderDumpEnable", "1"}, {"IGC_DumpToCustomDir", dump}});
  CHECK(seen.verdict() == "uncacheable");
  CHECK_THAT(seen.result.errors, contains("IGC_ShaderDumpEnable"));
  CHECK_FALSE(files_under(dump).empty());

  CHECK(experiment.with({{"IGC_ShaderDumpEnable", "0"}}).verdict() == "hit");
}

TEST_CASE("a setting that is in force for one call only gives no other program its code") {
  Experiment experiment{Stack::intel_cpu()};
  const Scratch& scratch = experiment.cache.scratch;
  const Arguments plain = {test_program("audit/audit_client"), write_kernel(scratch, 1)};
  const std::string setting = "CL_CONFIG_CPU_VECTORIZER_MODE=4";
  scratch.write("tuned/cl.cfg", setting + '\n');
  for (const char* step : {"platform", "devices", "context", "queue", "build"}) {
    CAPTURE(step);
    experiment.program = plain;
    experiment.program.insert(experiment.program.end(), {"during", step, "set", setting});
    CHECK(experiment.with({}).verdict() == "uncacheable");
  }
  for (const char* step : {"platform", "context", "build"}) {
    CAPTURE(step);
    experiment.program = plain;
    experiment.program.insert(experiment.program.end(), {"during", step, "enter", "tuned"});
    CHECK(experiment.with({}).verdict() == "uncacheable");
  }
  experiment.program = plain;
  CHECK(experiment.with({}).verdict() == "stored");
}

TEST_CASE("options that a variable adds on the CPU are a miss, and give the new result") {
  Experiment experiment{Stack::intel_cpu()};
  experiment.program = client({write_adjustable_kernel(experiment.cache.scratch)});
  for (const char* verdict : {"stored", "hit"}) {
    const Observation with = experiment.with({{"OPENCL_PROGRAM_COMPILE_OPTIONS", "-DVALUE=2"}});
    CHECK(with.result.output == result_line(2));
    CHECK(with.verdict() == verdict);
    CHECK(experiment.with({}).result.output == result_line(1));
  }
}

TEST_CASE("options that a line end parts are not those that a blank parts") {
  Experiment experiment{Stack::intel_cpu()};
  const std::string kernel = write_adjustable_kernel(experiment.cache.scratch);
  // The compiler drops what follows the line end.
  for (const auto& [options, value] :
       {std::pair("-DA=1\n-DVALUE=2", 1), std::pair("-DA=1 -DVALUE=2", 2)}) {
    experiment.program = client({"--options", options, kernel});
    const Observation seen = experiment.with({});
    CHECK(seen.result.output == result_line(value));
    CHECK(seen.verdict() == "stored");
  }
}

TEST_CASE("a setting that the program changes after OpenCL has started is uncacheable") {
  Experiment experiment{Stack::pocl()};
  const auto set_late = [&experiment](const char* name) {
    experiment.program = {test_program("clients/late_setting"), concat(name, "=-DVALUE=2"),
                          write_adjustable_kernel(experiment.cache.scratch)};
    return experiment.with({});
  };
  CHECK(set_late("UNRELATED").verdict() == "stored");

  const Observation seen = set_late("POCL_EXTRA_BUILD_FLAGS");
  CHECK(seen.result.output == result_line(2));
  CHECK(seen.verdict() == "uncacheable");
  CHECK_THAT(seen.result.errors, contains("POCL_EXTRA_BUILD_FLAGS"));

  const Observation after = set_late("UNRELATED");
  CHECK(after.result.output == result_line(1));
  CHECK(after.verdict() == "hit");
}

TEST_CASE("a setting that the program changes between two builds is noticed") {
  Experiment experiment{Stack::pocl()};
  const std::string kernel = write_adjustable_kernel(experiment.cache.scratch);
  experiment.program = {test_program("clients/late_setting"), kernel,
                        "POCL_EXTRA_BUILD_FLAGS=-DVALUE=2", kernel};
  CHECK(experiment.with({}).result.output == result_line(2));
  // PoCL keeps the first value that it finds, so no key could say what this build is made with.
  CHECK(experiment.with({{"POCL_EXTRA_BUILD_FLAGS", "-DVALUE=3"}}).result.output == result_line(3));
  const Stats stats = experiment.cache.stats();
  CHECK(stats.stores == 2);
  CHECK(stats.uncacheable == 2);
  CHECK(stats.hits == 0);
}

TEST_CASE("a setting that the program has taken back still keeps builds from being stored") {
  Experiment experiment{Stack::pocl()};
  const std::string kernel = write_adjustable_kernel(experiment.cache.scratch);
  // The driver sees the setting also in a build that cannot be cached for another reason.
  const std::string timed =
      experiment.cache.scratch.write("timed.cl", "constant char built_at[] = __TIME__;");
  const std::string first = GENERATE(true, false) ? kernel : timed;
  experiment.program = {test_program("clients/late_setting"), "POCL_EXTRA_BUILD_FLAGS=-DVALUE=2",
                        first, "POCL_EXTRA_BUILD_FLAGS=", kernel};
  const Observation seen = experiment.with({});
  CHECK(seen.result.output == result_line(2));
  CHECK(seen.verdict() == "uncacheable");

  experiment.program = {test_program("clients/late_setting"), kernel};
  CHECK(experiment.with({}).result.output == result_line(1));
}

TEST_CASE("what a batch system changes from job to job is a hit") {
  Experiment experiment{GENERATE(
      &Stack::pocl, &Stack::intel_cpu, +[] { return Stack::debian12_gpu("pvc"); },
      +[] { return Stack::sid_gpu("pvc"); })()};
  CHECK(experiment.with({}).verdict() == "stored");
  for (const std::string job : {"1", "2"}) {
    const Observation seen = experiment.with({{"NEOReadDebugKeys", "1"},
                                              {"PBS_JOBID", job},
                                              {"PMIX_RANK", job},
                                              {"SLURM_JOB_ID", job},
                                              {"HOSTNAME", "node" + job},
                                              {"TMPDIR", experiment.cache.scratch.folder(job)}});
    CHECK(seen.verdict() == "hit");
  }
}

} // namespace syclcache::test
