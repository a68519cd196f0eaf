// The GPU driver's own cache stays on. It must serve what ours does not hold, and nothing stale.
#include "os/text.hpp"
#include "support/catch.hpp"
#include "support/client.hpp"
#include "support/observation.hpp"

#include <algorithm>

namespace syclcache::test {
namespace {

/// A GPU driver with its own cache on. The driver stores each build that it compiles, so the files
/// of that cache count its compiles.
struct BothCaches {
  explicit BothCaches(bool is_current)
      : stack(is_current ? Stack::sid_gpu("pvc") : Stack::debian12_gpu("pvc")) {
    const std::string folder = cache.scratch.folder("driver");
    cache.variables = {{"NEO_CACHE_PERSISTENT", "1"},
                       {"NEO_CACHE_DIR", folder},
                       {"cl_cache_dir", folder},
                       {"l0_cache_dir", folder}};
  }

  std::ptrdiff_t compiles() const {
    return std::ranges::count_if(files_under(cache.scratch / "driver"),
                                 [](const std::string& name) { return name.ends_with("_cache"); });
  }

  /// The kernel's name, its width and the options that the program is told.
  std::string build(const std::string& file) const {
    return cache.run_ok(stack, {test_program("audit/audit_client"), file, "options", "-DA=1"})
        .output;
  }

  Stack stack;
  Cache cache;
};

} // namespace

TEST_CASE("the GPU driver's cache does not answer with code of an earlier header") {
  BothCaches both(GENERATE(false, true));
  const Scratch& scratch = both.cache.scratch;
  // The driver notices headers only if the source has no blank in the directive.
  const std::string source = scratch.write(
      "kernel.cl",
      GENERATE("#if __has_include(\"name.h\")\n# include \"name.h\"\n#endif\nkernel void "
               "NAME(global int* o) {}\n",
               "#define FILE \"name.h\"\n# include FILE\nkernel void NAME(global int* o) {}\n"));
  for (const std::string name : {"first", "second", "first"}) {
    scratch.write("name.h", "#define NAME " + name);
    CHECK_THAT(both.build(source), contains(name + ", "));
  }
}

TEST_CASE("the GPU driver's cache does not answer with code of another setting") {
  BothCaches both(false);
  const std::string source = write_kernel(both.cache.scratch, 1);
  const bool is_cacheable = GENERATE(true, false);
  both.cache.variables["SYCLCACHE_MAX_IMAGE_SIZE"] = is_cacheable ? "0" : "10";
  both.cache.variables["IGC_ForceOCLSIMDWidth"] = "16";
  CHECK(both.build(source) == "compute, width 16, options '-DA=1'\n");
  both.cache.variables.erase("IGC_ForceOCLSIMDWidth");
  CHECK(both.build(source) == "compute, width 32, options '-DA=1'\n");
  CHECK(both.compiles() == 2);
  CHECK(both.cache.stats().stores == (is_cacheable ? 2 : 0));
}

TEST_CASE("the GPU driver's cache does not answer a foreign binary with code of another setting") {
  BothCaches both(false);
  run_ok(clean_command(both.cache.scratch, {sid_ocloc(), "compile", "-spirv_input", "-file",
                                            test_program("add_seven.spv"), "-device", "dg2",
                                            "-output", "other", "-output_no_suffix"}));
  const Arguments program = {test_program("audit/binary_client"), "other.bin"};
  both.cache.run_ok(both.stack, program);
  both.cache.variables["IGC_ForceOCLSIMDWidth"] = "16";
  both.cache.run_ok(both.stack, program);
  CHECK(both.compiles() == 2);
}

TEST_CASE("the GPU driver's cache serves the builds that ours does not hold") {
  BothCaches both(true);
  const Scratch& scratch = both.cache.scratch;
  const std::string kernel = "kernel void compute(global int* o) {}\n";
  Arguments program = client({"--build-only", scratch.write("kernel.cl", kernel)});
  SECTION("source that cannot be tracked") {
    scratch.write("old.h", "#if __OPENCL_VERSION__ < 100\n__DATE__\n#endif\n");
    scratch.write("kernel.cl", "#include \"old.h\"\n" + kernel);
  }
  SECTION("an input above the size limit") {
    both.cache.variables["SYCLCACHE_MAX_IMAGE_SIZE"] = "10";
  }
  SECTION("a cache that is only read") {
    both.cache.variables["SYCLCACHE_MODE"] = "read-only";
  }
  SECTION("OpenCL C through Level Zero") {
    both.cache.variables["SYCLCACHE_MODE"] = "read-only";
    program = {test_program("level_zero/ze_linked"), "--source", scratch / "kernel.cl"};
  }
  SECTION("a binary for another GPU") {
    both.cache.variables["SYCLCACHE_MODE"] = "read-only";
    run_ok(clean_command(scratch, {sid_ocloc(), "compile", "-spirv_input", "-file",
                                   test_program("add_seven.spv"), "-device", "dg2", "-output",
                                   "other", "-output_no_suffix"}));
    program = {test_program("level_zero/ze_linked"), "--native", scratch / "other.bin"};
  }
  for (int run = 0; run < 2; ++run) {
    both.cache.run_ok(both.stack, program);
    CHECK(both.compiles() == 1);
  }
  CHECK(both.cache.entries().empty());
}

TEST_CASE("the mode rebuild compiles, although the GPU driver's cache has the build") {
  BothCaches both(true);
  const std::string source = write_kernel(both.cache.scratch, 1);
  both.build(source);
  both.cache.variables["SYCLCACHE_MODE"] = "rebuild";
  both.build(source);
  CHECK(both.compiles() == 2);
}

TEST_CASE("the base flags of a link on Level Zero are in the key") {
  const Stack stack = Stack::sid_gpu("pvc");
  const Cache cache;
  for (const char* verdict : {"stored", "hit"}) {
    for (const auto& [flags, registers] :
         {std::pair("", 128), std::pair("-ze-opt-large-register-file", 256)}) {
      const std::string binary = cache.scratch / "saved.bin";
      CHECK(observe(cache, stack,
                    {test_program("level_zero/ze_linked"), "--link", "--base-flags", flags,
                     "--save", binary, test_program("level_zero/importer.spv"),
                     test_program("level_zero/exporter.spv")})
                .verdict() == verdict);
      CHECK(read_file(binary).find(concat("grf_count:       ", registers)) != std::string::npos);
    }
  }
}

TEST_CASE("DPC++'s cache keeps no image under run, and ours keeps them all") {
  Cache cache;
  const std::string theirs = cache.scratch / "dpcpp";
  cache.variables = {{"SYCL_CACHE_PERSISTENT", "1"}, {"SYCL_CACHE_DIR", theirs}};
  CHECK(observe(cache, Stack::intel_cpu(), many_kernels(2)).verdict() == "stored");
  CHECK(observe(cache, Stack::intel_cpu(), many_kernels(2)).verdict() == "hit");
  CHECK(std::ranges::none_of(files_under(theirs),
                             [](const std::string& name) { return name.ends_with(".bin"); }));
  CHECK(cache.run_ok(Stack::intel_cpu(), {"printenv", "SYCL_CACHE_PERSISTENT"}).output == "1\n");
}

TEST_CASE(
    "DPC++'s cache keeps the images that ours is set to leave, unless a setting changes code") {
  using Setting = std::pair<std::string, std::string>;
  Cache cache;
  cache.variables = {{"SYCL_CACHE_PERSISTENT", "1"},
                     {"SYCL_CACHE_DIR", cache.scratch / "dpcpp"},
                     GENERATE(Setting("SYCLCACHE_HOOKS", "level_zero"),
                              Setting("SYCLCACHE_MODE", "read-only"),
                              Setting("SYCLCACHE_MAX_IMAGE_SIZE", "100"))};
  const auto keeps_images = [&cache] {
    cache.run_ok(Stack::intel_cpu(), many_kernels(1));
    return std::ranges::any_of(files_under(cache.scratch / "dpcpp"),
                               [](const std::string& name) { return name.ends_with(".bin"); });
  };
  cache.variables["CL_CONFIG_CPU_VECTORIZER_MODE"] = "4";
  CHECK_FALSE(keeps_images());
  cache.variables.erase("CL_CONFIG_CPU_VECTORIZER_MODE");
  CHECK(keeps_images());
}

} // namespace syclcache::test
