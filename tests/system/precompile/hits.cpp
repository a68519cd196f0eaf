// What `precompile` makes with no device, as the simulated GPUs' real drivers then see it.
#include "os/bytes.hpp"
#include "os/text.hpp"
#include "support/cache.hpp"
#include "support/catch.hpp"

#include <numeric>

#include <elf.h>

using namespace syclcache;
using namespace syclcache::test;

namespace {

struct Gpu {
  bool current_driver;
  std::string product;
  std::string target;

  Stack stack() const {
    return current_driver ? Stack::sid_gpu(product) : Stack::debian12_gpu(product);
  }
};

const Gpu old_pvc{false, "pvc", "intel_gpu_pvc"};
const Gpu old_dg1{false, "dg1", "intel_gpu_dg1"};
const Gpu pvc{true, "pvc", "intel_gpu_pvc"};
const Gpu dg2{true, "dg2", "intel_gpu_acm_g10"};
const Gpu mtl{true, "mtl", "intel_gpu_mtl_u"};
const Gpu bmg{true, "bmg", "intel_gpu_bmg_g21"};

const std::string source =
    "kernel void compute(global uint* out) { vstore3(vload3(1, out) + 3, get_global_id(0), out); }";

/// The one that belongs to the GPU's driver.
std::string ocloc_of(const Gpu& gpu) {
  std::string ocloc = gpu.current_driver ? sid_ocloc() : "/usr/bin/ocloc";
  need_installed(ocloc);
  return ocloc;
}

Json precompile(const Cache& cache, const Gpu& gpu, Arguments arguments) {
  arguments.insert(arguments.begin(), {"--ocloc", ocloc_of(gpu), "--target", gpu.target});
  return cache.json("precompile", arguments);
}

struct Run {
  Stats counted;
  std::string output;
};

/// Builds and creates the kernel on the GPU, and counts that alone.
Run run_on(const Cache& cache, const Gpu& gpu, Arguments arguments) {
  expect_success(cache.cli("stats", {"--zero"}));
  arguments.insert(arguments.begin(), {test_program("opencl_client"), "--build-only", "--log"});
  const os::ProcessResult result = cache.run_ok(gpu.stack(), arguments);
  return {cache.stats(), result.output + result.errors};
}

void check_hit(const Run& run) {
  CHECK(run.counted.hits == 1);
  CHECK(run.counted.builds == 0);
  CHECK(run.counted.rejected == 0);
  CHECK_THAT(run.output, contains("built") && !contains("recompiled"));
}

void check_miss(const Run& run) {
  CHECK(run.counted.hits == 0);
  CHECK(run.counted.builds == 1);
  CHECK(run.counted.rejected == 0);
}

/// The instructions of the first kernel in the zebin of the cache's only entry.
std::string machine_code(const Cache& cache) {
  const std::vector<ListedEntry> entries = cache.entries();
  REQUIRE(entries.size() == 1);
  const std::string entry = read_file(entries[0].path);
  const std::string zebin = entry.substr(entry.find(ELFMAG));
  ByteReader sections = ByteReader(zebin).skip(ByteReader(zebin).read<Elf64_Ehdr>().e_shoff);
  auto section = sections.read<Elf64_Shdr>();
  while (section.sh_type != SHT_PROGBITS) {
    section = sections.read<Elf64_Shdr>();
  }
  return to_hex(zebin.substr(section.sh_offset, section.sh_size));
}

} // namespace

TEST_CASE("what was precompiled with no device is a hit on the first run") {
  const Gpu gpu = GENERATE(old_pvc, old_dg1, pvc, dg2, mtl, bmg);
  const bool spirv = GENERATE(true, false);
  CAPTURE(gpu.current_driver, gpu.product, spirv);
  const Cache cache;
  const std::string file =
      spirv ? test_program("add_seven.spv") : cache.scratch.write("k.cl", source);

  CHECK(precompile(cache, gpu, {file})["compiled"].integer() == (spirv ? 2 : 1));
  check_hit(run_on(cache, gpu, {file}));
  CHECK_THAT(cache.cli("list").output, contains("compute") && contains(gpu.target));
}

TEST_CASE("precompiled machine code equals the driver's own") {
  const Gpu gpu = GENERATE(pvc, dg2, mtl, bmg);
  const std::string options =
      GENERATE("-w", "-cl-intel-greater-than-4GB-buffer-required -cl-mad-enable");
  CAPTURE(gpu.product, options);
  const Cache ahead;
  const Cache in_time;
  const std::string file = ahead.scratch.write("k.cl", source);

  precompile(ahead, gpu, {"--options", options, file});
  check_miss(run_on(in_time, gpu, {"--options", options, file}));
  CHECK(machine_code(ahead) == machine_code(in_time));
}

TEST_CASE("a precompiled specialization constant has its value, and serves only that value") {
  const Gpu gpu = GENERATE(old_pvc, pvc);
  CAPTURE(gpu.current_driver);
  const Cache ahead;
  const Cache in_time;
  const std::string file = test_program("add_constant.spv");
  const Arguments program = {"--constant", "1", "305419896", file};

  precompile(ahead, gpu, {"--api", "opencl", "--spec-constant", "1=0x12345678", file});
  check_miss(run_on(in_time, gpu, program));
  CHECK_THAT(to_hex(read_file(ahead.entries().at(0).path)), contains("78563412"));
  if (gpu.current_driver) {
    // After the last instruction comes a 64-bit hash of the SPIR-V, into which ours has the value.
    const std::string ours = machine_code(ahead);
    const std::string drivers = machine_code(in_time);
    REQUIRE(ours.size() == drivers.size());
    CHECK(std::inner_product(ours.begin(), ours.end(), drivers.begin(), 0, std::plus(),
                             std::not_equal_to()) <= 16);
  }

  check_hit(run_on(ahead, gpu, program));
  check_miss(run_on(ahead, gpu, {"--constant", "1", "6", file}));
  check_miss(run_on(ahead, gpu, {file}));
}

TEST_CASE("a constant that is precompiled at its default equals one that is not set") {
  const Cache cache;
  const std::string file = test_program("add_constant.spv");
  precompile(cache, old_pvc, {"--spec-constant", "1=5", file});
  check_hit(run_on(cache, old_pvc, {file}));
  check_hit(run_on(cache, old_pvc, {"--constant", "1", "5", file}));
}

TEST_CASE("a binary of the driver's own still loads without its embedded SPIR-V") {
  const Gpu gpu = GENERATE(old_pvc, old_dg1, pvc, dg2);
  CAPTURE(gpu.current_driver, gpu.product);
  const Cache cache;
  const std::string file = test_program("add_constant.spv");
  check_miss(run_on(cache, gpu, {"--constant", "1", "9", file}));
  // The recorded input is compressed, so only the binary could hold the module as it is.
  CHECK(read_file(cache.entries().at(0).path).find(read_file(file)) == std::string::npos);
  check_hit(run_on(cache, gpu, {"--constant", "1", "9", file}));
}

TEST_CASE("an entry is a miss on another target, driver or options") {
  const Cache cache;
  const std::string file = test_program("add_seven.spv");
  precompile(cache, pvc, {"--options", "-cl-mad-enable  -w", file});

  check_miss(run_on(cache, dg2, {"--options", "-cl-mad-enable -w", file}));
  check_miss(run_on(cache, old_pvc, {"--options", "-cl-mad-enable -w", file}));
  check_miss(run_on(cache, pvc, {file}));
  check_hit(run_on(cache, pvc, {"--options", "-cl-mad-enable -w", file}));
}

TEST_CASE("an entry serves only the compiler settings that it was made under") {
  const Gpu gpu = GENERATE(old_pvc, pvc);
  Cache cache;
  const std::string file = test_program("add_seven.spv");
  cache.variables["IGC_DisableLoopUnroll"] = "1";
  precompile(cache, gpu, {file});
  check_hit(run_on(cache, gpu, {file}));

  cache.variables["IGC_DisableLoopUnroll"] = "0";
  check_miss(run_on(cache, gpu, {file}));
  cache.variables.clear();
  check_miss(run_on(cache, gpu, {file}));
}

TEST_CASE("source that is built with an include folder, but includes nothing, is a hit") {
  const Cache cache;
  const Arguments arguments = {"--options", "-I kernels -DN=2",
                               cache.scratch.write("k.cl", source)};
  precompile(cache, old_pvc, arguments);
  check_hit(run_on(cache, old_pvc, arguments));
}

TEST_CASE("precompiled source has the code of its headers, and serves only those") {
  const Gpu gpu = GENERATE(old_pvc, pvc);
  const Cache cache;
  const Scratch& scratch = cache.scratch;
  scratch.write("work/here.h", "#include <far.h>\n");
  scratch.write("work/inc/far.h", "#define N 0x12345678\n");
  scratch.write("here.h", "#error a driver does not look beside the input\n");
  const std::string file = scratch.write(
      "k.cl", "#include \"here.h\"\nkernel void compute(global uint* out) { out[0] = N; }");
  const auto in_work = [&](os::Command command) {
    command.working_directory = scratch / "work";
    return command;
  };
  const auto build_with = [&](const std::string& options) {
    run_ok(in_work(cache.run_command(
        gpu.stack(), {test_program("opencl_client"), "--build-only", "--options", options, file})));
    return cache.stats();
  };

  run_ok(in_work(cache.command("precompile", {"--ocloc", ocloc_of(gpu), "--target", gpu.target,
                                              "--options", "-I inc", file})));
  CHECK(files_under(scratch / "work") == Arguments{"here.h", "inc/far.h"});
  CHECK_THAT(to_hex(read_file(cache.entries().at(0).path)), contains("78563412"));
  CHECK(build_with("-I inc").hits == 1);
  CHECK(build_with("-I " + scratch / "work/inc").hits == 2);
  scratch.write("work/inc/far.h", "#define N 2\n");
  CHECK(build_with("-I inc").misses == 1);
}

TEST_CASE("an entry for any driver serves another driver") {
  const Cache cache;
  const std::string file = test_program("add_seven.spv");
  precompile(cache, pvc, {"--any-driver", file});
  check_hit(run_on(cache, old_pvc, {file}));
}

TEST_CASE("a precompiled entry has the log that the driver would give") {
  const Gpu gpu = GENERATE(old_pvc, pvc);
  const Cache ahead;
  const Cache in_time;
  const std::string file = ahead.scratch.write("k.cl", "#warning look here\n" + source);
  precompile(ahead, gpu, {file});

  const Run hit = run_on(ahead, gpu, {file});
  check_hit(hit);
  CHECK_THAT(hit.output, contains("warning: look here"));
  CHECK(hit.output == run_on(in_time, gpu, {file}).output);
}
