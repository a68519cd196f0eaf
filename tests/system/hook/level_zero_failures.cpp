// Level Zero builds that fail, that are refused, or that must not be cached.
#include "store/entry.hpp"
#include "support/sanitizers.hpp"
#include "system/hook/level_zero.hpp"

namespace syclcache::test {
namespace {

/// Makes the cache's only entry a sound one that holds another binary.
void replace_binary(const Cache& cache, std::string_view binary) {
  const ListedEntry listed = cache.entries().at(0);
  const EntrySummary summary =
      read_entry_summary(os::File::open(listed.path, os::Links::Follow).value(), listed.size,
                         Digest::from_hex(listed.key).value());
  std::string fields;
  for (const Field& field : summary.key_fields) {
    append_field(fields, field.name, field.value);
  }
  write_file(listed.path, encode_entry(Key(fields), summary.details, binary, ""));
  REQUIRE(cache.cli("verify").status == 0);
}

} // namespace

TEST_CASE("a Level Zero build that fails gives the driver's error and log, and stores nothing",
          "[asan]") {
  const Driver driver = GENERATE(Driver::Debian12, Driver::Sid);
  const auto [arguments, reason] = GENERATE(table<Arguments, std::string>({
      {{"--link", test_program("add_seven.spv"), ze_file("exporter.spv"), ze_file("exporter.spv")},
       "miss "},
      {{"--unknown-extension", test_program("add_seven.spv")}, "unknown extension"},
      {{"--constant", "2=1", test_program("add_constant.spv")}, "specialization constant 2"},
  }));
  CAPTURE(driver, arguments);
  Cache cache;
  cache.variables = {{"SYCLCACHE_LOG", "info"}};

  const os::ProcessResult bare =
      run(gpu_of(driver).wrap(clean_command(cache.scratch, ze_client(arguments))));
  const os::ProcessResult cached = run(cache.run_command(gpu_of(driver), ze_client(arguments)));
  CHECK_THAT(bare.output, contains("creating a module failed"));
  CHECK(cached.status == 1);
  CHECK(cached.output == bare.output);
  CHECK_THAT(cached.errors, contains(reason));
  CHECK(cache.stats().builds == 1);
  CHECK(cache.entries().empty());
}

TEST_CASE("a failed build does not crash a program whose loader wraps handles") {
  const Driver driver = GENERATE(Driver::Debian12, Driver::Sid);
  CAPTURE(driver);
  Cache cache;
  // The log of such a build is leaked on purpose, since to destroy it is what crashes.
  cache.variables = {{"ZE_ENABLE_LOADER_INTERCEPT", "1"}, {"ASAN_OPTIONS", "detect_leaks=0"}};

  const os::ProcessResult result =
      run(cache.run_command(gpu_of(driver), ze_client({"--no-log", "--constant", "2=1",
                                                       test_program("add_constant.spv")})));
  CHECK(result.status == 1);
  CHECK_THAT(result.output, contains("creating a module failed with 0x70000004"));
}

TEST_CASE("require-hit fails a Level Zero miss as a build, with the reason in its log", "[asan]") {
  const Driver driver = GENERATE(Driver::Debian12, Driver::Sid);
  const std::string client = GENERATE("ze_linked", "ze_opened", "ze_tables");
  CAPTURE(driver, client);
  Cache cache;
  cache.variables = {{"SYCLCACHE_MODE", "require-hit"}};

  const os::ProcessResult result =
      run(cache.run_command(gpu_of(driver), {ze_file(client), test_program("add_seven.spv")}));
  CHECK(result.status == 1);
  CHECK_THAT(result.output, contains("require-hit, and the cache has no usable entry") &&
                                contains("creating a module failed with 0x70000004"));
  CHECK(cache.stats().builds == 0);
}

TEST_CASE("another GPU's binary is no Level Zero hit, even with its SPIR-V inside") {
  // Debian 12's driver puts no SPIR-V in a module's binary.
  const Driver driver = Driver::Sid;
  const std::string flags = GENERATE("", "-Wno-recompiled-from-ir");
  CAPTURE(flags);
  const Stack stack = gpu_of(driver);
  const Cache cache;
  const std::string spirv = test_program("add_seven.spv");
  const std::string foreign = cache.scratch / "foreign";
  run_bare(other_gpu_of(driver), ze_client({"--save", foreign, spirv}));
  REQUIRE_THAT(run_bare(stack, ze_client({"--native", foreign})).output,
               contains("-Wrecompiled-from-ir"));

  const Arguments program = ze_client({"--flags", flags, spirv});
  const std::string cold = cache.run_ok(stack, program).output;
  replace_binary(cache, read_file(foreign));

  const Observation offered = observe(cache, stack, program);
  CHECK(offered.added.hits == 0);
  CHECK(offered.added.rejected == 1);
  CHECK(offered.added.builds == 1);
  CHECK(offered.result.output == cold);
  CHECK(observe(cache, stack, program).verdict() == "hit");
}

TEST_CASE("a binary that Level Zero refuses is built again and replaced") {
  const Driver driver = GENERATE(Driver::Debian12, Driver::Sid);
  const std::string wraps_handles = GENERATE("0", "1");
  CAPTURE(driver, wraps_handles);
  Cache cache;
  cache.variables = {{"ZE_ENABLE_LOADER_INTERCEPT", wraps_handles}};
  if (driver == Driver::Debian12 && wraps_handles == "1") {
    // This loader would crash if we gave it the failure's log back.
    allow_leaks(cache.variables);
  }
  const Arguments program = ze_client({test_program("add_seven.spv")});
  const std::string cold = cache.run_ok(gpu_of(driver), program).output;
  replace_binary(cache, std::string(200, 'x'));

  const Observation refused = observe(cache, gpu_of(driver), program);
  CHECK(refused.added.rejected == 1);
  CHECK(refused.result.output == cold);
  CHECK(observe(cache, gpu_of(driver), program).verdict() == "hit");
}

TEST_CASE("Level Zero's own cache does not answer with the code for other constants") {
  const Arguments form = GENERATE(Arguments{}, Arguments{"--link"});
  CAPTURE(form);
  const Cache cache;
  const auto verdict = [&](Arguments arguments) {
    arguments.insert(arguments.begin(), form.begin(), form.end());
    arguments.push_back(test_program("add_constant.spv"));
    return observe(cache, gpu_of(Driver::Debian12), ze_client(arguments)).verdict();
  };

  // This driver has no switch: the folder turns its cache on.
  const std::string own = cache.scratch.folder("l0_cache");
  CHECK(verdict({"--constant", "1=8"}) == "stored");
  // With no salt, it would answer this one with the code for 8.
  CHECK(verdict({}) == "stored");
  CHECK(files_under(own).size() == 2);
}

TEST_CASE("a setting counts on Level Zero as it was when the driver started") {
  const Driver driver = GENERATE(Driver::Debian12, Driver::Sid);
  const std::string client = GENERATE("ze_linked", "ze_opened");
  CAPTURE(driver, client);
  Cache cache;
  const auto verdict = [&](Arguments arguments) {
    arguments.insert(arguments.begin(), {ze_file(client), test_program("add_seven.spv")});
    return observe(cache, gpu_of(driver), arguments).verdict();
  };

  CHECK(verdict({}) == "stored");
  CHECK(verdict({"--set-before", "NEO_FP64_EMULATION=1"}) == "stored");
  CHECK(verdict({"--set-after", "NEO_FP64_EMULATION=1"}) == "uncacheable");
  CHECK(verdict({"--set-after", "SLURM_JOB_ID=1"}) == "hit");

  const std::string elsewhere = cache.scratch.folder("elsewhere");
  write_file(elsewhere + "/igdrcl.config", "ForceLargeGrfCompilationMode = 1\n");
  CHECK(verdict({"--enter", elsewhere}) == "hit");

  cache.variables = {{"NEO_FP64_EMULATION", "1"}};
  CHECK(verdict({}) == "hit");
  CHECK(cache.entries().size() == 2);
}

} // namespace syclcache::test
