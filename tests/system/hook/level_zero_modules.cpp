// Every kind of module that a direct client can ask Level Zero for.
#include "os/bytes.hpp"
#include "system/hook/level_zero.hpp"

namespace syclcache::test {

TEST_CASE("a Level Zero module is a hit only with the same flags, and on the same kind of GPU") {
  const Driver driver = GENERATE(Driver::Debian12, Driver::Sid);
  CAPTURE(driver);
  const Cache cache;
  const auto verdict = [&](const Stack& stack, const std::string& flags) {
    return observe(cache, stack, ze_client({"--flags", flags, test_program("add_seven.spv")}))
        .verdict();
  };

  CHECK_THAT(check_cached(cache, gpu_of(driver), ze_client({test_program("add_seven.spv")})),
             contains("kernel compute: 1 arguments"));
  CHECK(verdict(gpu_of(driver), "-ze-opt-disable") == "stored");
  CHECK(verdict(gpu_of(driver), "  -ze-opt-disable ") == "hit");
  CHECK(verdict(other_gpu_of(driver), "-ze-opt-disable") == "stored");
  CHECK_THAT(cache.cli("list").output, contains("compute"));
}

TEST_CASE("equal Level Zero GPUs and their sub-devices share one entry") {
  const Driver driver = GENERATE(Driver::Debian12, Driver::Sid);
  CAPTURE(driver);
  Cache cache;
  cache.variables = {{"CreateMultipleRootDevices", "2"}};
  const Arguments program = ze_client({"--all-devices", test_program("add_seven.spv")});

  const Stats cold = observe(cache, gpu_of(driver), program).added;
  CHECK(cold.builds == 1);
  CHECK(cold.hits == 1);

  if (driver == Driver::Sid) {
    cache.variables.insert(
        {{"CreateMultipleSubDevices", "2"}, {"ZE_FLAT_DEVICE_HIERARCHY", "COMPOSITE"}});
    const Stats with_tiles = observe(cache, gpu_of(driver), program).added;
    CHECK(with_tiles.builds == 0);
    CHECK(with_tiles.hits == 6);
  }
  CHECK(cache.entries().size() == 1);
}

TEST_CASE("each value of a Level Zero specialization constant gets its own code") {
  const Driver driver = GENERATE(Driver::Debian12, Driver::Sid);
  CAPTURE(driver);
  const Stack stack = gpu_of(driver);
  const Cache cache;
  const std::string spirv = test_program("add_constant.spv");
  const std::string saved = cache.scratch / "binary";
  const auto verdict = [&](std::uint32_t value) {
    return observe(cache, stack,
                   ze_client({"--save", saved, "--constant", concat("1=", value), spirv}))
        .verdict();
  };
  const auto code_has = [&](std::string_view bytes) {
    return read_file(saved).find(bytes) != std::string::npos;
  };
  const std::uint32_t first = 0x12345678;
  const std::uint32_t second = 0x12345679;

  CHECK(verdict(first) == "stored");
  CHECK(code_has(read_file(spirv)) == (driver == Driver::Sid));
  CHECK(verdict(second) == "stored");
  CHECK(verdict(first) == "hit");
  CHECK(code_has(bytes_of(first)));
  CHECK_FALSE(code_has(bytes_of(second)));
  // The driver could compile this again, and forget the constant.
  CHECK_FALSE(code_has(read_file(spirv)));

  CHECK(verdict(5) == "stored");
  CHECK(observe(cache, stack, ze_client({spirv})).verdict() == "hit");
}

TEST_CASE("a Level Zero program of several modules is cached by all of its inputs", "[asan]") {
  const Driver driver = GENERATE(Driver::Debian12, Driver::Sid);
  CAPTURE(driver);
  const Stack stack = gpu_of(driver);
  const Cache cache;
  const auto program = [](Arguments for_exporter) {
    for_exporter.insert(for_exporter.begin(), {"--link", ze_file("importer.spv")});
    for_exporter.push_back(ze_file("exporter.spv"));
    return ze_client(for_exporter);
  };

  CHECK_THAT(check_cached(cache, stack, program({})), contains("module without imports"));
  check_cached(cache, stack, program({"--constant", "1=77"}));
  check_cached(cache, stack, program({"--flags", "-ze-opt-disable"}));
  CHECK(cache.entries().size() == 3);
}

TEST_CASE("a constant at its default still counts in a link, where it reaches the other modules") {
  const Stack stack = gpu_of(Driver::Sid);
  const Cache cache;
  const std::string saved = cache.scratch / "binary";
  const Arguments inputs = {"--link", "--save", saved, test_program("add_constant.spv")};
  const auto link_with = [&](const Arguments& more) {
    Arguments arguments = inputs;
    arguments.insert(arguments.end(), more.begin(), more.end());
    return observe(cache, stack, ze_client(arguments)).verdict();
  };

  CHECK(link_with({ze_file("exporter.spv")}) == "stored");
  CHECK(link_with({"--constant", "1=9", ze_file("exporter.spv")}) == "stored");
}

TEST_CASE("cached Level Zero modules link dynamically, and keep their globals and functions",
          "[asan]") {
  const Driver driver = GENERATE(Driver::Debian12, Driver::Sid);
  CAPTURE(driver);
  const Cache cache;

  const std::string output = check_cached(
      cache, gpu_of(driver),
      ze_client({"--dynamic-link", "--global", "offsets", "--function", "add_offset",
                 ze_file("importer.spv"), "--flags", "-library-compilation -ze-take-global-address",
                 ze_file("exporter.spv")}));
  CHECK_THAT(output, contains("module with imports") && contains("kernel compute") &&
                         contains("global offsets of size 12") && contains("function add_offset"));

  const os::ProcessResult alone = run(
      cache.run_command(gpu_of(driver), ze_client({"--dynamic-link", ze_file("importer.spv")})));
  CHECK_THAT(alone.output, contains("linking failed"));
  CHECK(cache.stats().builds == 2);
}

TEST_CASE("a Level Zero log is stored even if the program that built asked for none", "[asan]") {
  const Stack stack = gpu_of(Driver::Sid);
  const Cache cache;
  CHECK(observe(cache, stack, ze_client({"--no-log", ze_file("spills.spv")})).verdict() ==
        "stored");

  // The second module's log may get the address of the first one's.
  const Arguments program = ze_client({ze_file("spills.spv"), test_program("add_seven.spv")});
  const Observation warm = observe(cache, stack, program);
  CHECK(warm.added.hits == 1);
  CHECK_THAT(warm.result.output, contains("spilled") && contains("log of size 1:"));
  CHECK(warm.result.output == run_bare(stack, program).output);
}

TEST_CASE("a native Level Zero module is not counted, and a hit gives the same binary back") {
  const Driver driver = GENERATE(Driver::Debian12, Driver::Sid);
  CAPTURE(driver);
  const Stack stack = gpu_of(driver);
  const Cache cache;
  for (const char* name : {"cold", "warm"}) {
    cache.run_ok(stack, ze_client({"--save", name, test_program("add_seven.spv")}));
  }
  REQUIRE(cache.stats().hits == 1);
  CHECK(read_file(cache.scratch / "cold") == read_file(cache.scratch / "warm"));

  const Observation native = observe(cache, stack, ze_client({"--native", "warm"}));
  CHECK_THAT(native.result.output, contains("kernel compute"));
  CHECK(native.added.hits + native.added.misses + native.added.builds + native.added.uncacheable ==
        0);
}

TEST_CASE("a precompiled module is a hit on Level Zero's first run") {
  const auto [driver, product, target] = GENERATE(table<Driver, std::string, std::string>({
      {Driver::Debian12, "dg1", "intel_gpu_dg1"},
      {Driver::Sid, "pvc", "intel_gpu_pvc"},
      {Driver::Sid, "dg2", "intel_gpu_acm_g10"},
      {Driver::Sid, "mtl", "intel_gpu_mtl_u"},
      {Driver::Sid, "bmg", "intel_gpu_bmg_g21"},
  }));
  CAPTURE(product);
  const bool current = driver == Driver::Sid;
  const Stack stack = current ? Stack::sid_gpu(product) : Stack::debian12_gpu(product);
  const Cache cache;
  const std::string spirv = test_program("add_constant.spv");
  Arguments precompile = {"--ocloc",
                          current ? sid_ocloc() : "/usr/bin/ocloc",
                          "--target",
                          target,
                          "--api",
                          "level_zero",
                          "--options=-ze-opt-level=2",
                          spirv};
  Arguments client = {"--flags", " -ze-opt-level=2", spirv};
  if (current) {
    precompile.insert(precompile.begin(), {"--spec-constant", "1=1234"});
    client.insert(client.begin(), {"--constant", "1=1234"});
  }
  expect_success(cache.cli("precompile", precompile));

  const Observation first = observe(cache, stack, ze_client(client));
  CHECK(first.verdict() == "hit");
  CHECK(first.result.output == run_bare(stack, ze_client(client)).output);
}

} // namespace syclcache::test
