// GPU binaries and archives with SPIR-V inside, given to `precompile` as files.
#include "system/hook/level_zero.hpp"
#include "system/ocloc.hpp"

namespace syclcache::test {
namespace {

/// Has ocloc make a binary, which is an archive if there are several devices.
std::string binary_for(const Cache& cache, const std::string& devices, const std::string& spirv,
                       Arguments more = {}) {
  more.insert(more.begin(), {sid_ocloc(), "compile", "-spirv_input", "-file", test_program(spirv),
                             "-device", devices, "-output", "binary", "-output_no_suffix"});
  run_ok(clean_command(cache.scratch, more));
  return cache.scratch / (exists(cache.scratch / "binary") ? "binary" : "binary.bin");
}

Json precompile_binary(const Cache& cache, const std::string& target, Arguments arguments,
                       const std::string& ocloc = sid_ocloc()) {
  arguments.insert(arguments.begin(), {"--ocloc", ocloc, "--target", target});
  return cache.json("precompile", arguments);
}

/// Returns the clients that pass the binary straight to each API, and create the kernel.
std::vector<Arguments> clients_of(const std::string& binary, const std::string& kernel) {
  return {{test_program("audit/binary_client"), binary, "kernel", kernel},
          ze_client({"--native", "--no-log", "--kernel", kernel, binary})};
}

void check_clients_hit(const Cache& cache, const Stack& stack, const std::string& binary,
                       const std::string& kernel = "compute") {
  const Cache strict{.root = cache.root, .variables = {{"SYCLCACHE_MODE", "require-hit"}}};
  for (const Arguments& client : clients_of(binary, kernel)) {
    CAPTURE(client);
    CHECK(observe(strict, stack, client).verdict() == "hit");
  }
}

} // namespace

TEST_CASE("a precompiled binary or archive for other GPUs is not compiled on either API") {
  const Cache cache;
  const std::string binary = binary_for(cache, GENERATE("pvc", "pvc,bmg-g21"), "add_constant.spv",
                                        {"-options", "-cl-opt-disable"});
  CHECK(precompile_binary(cache, "acm_g10", {binary})["compiled"].integer() == 2);
  check_clients_hit(cache, Stack::sid_gpu("dg2"), binary);

  const Json on_its_own = precompile_binary(cache, "pvc", {"--kernel", "compute", binary});
  CHECK(on_its_own["compiled"].integer() == 0);
  CHECK_THAT(on_its_own.dump(), contains("the driver compiles nothing of it"));
}

TEST_CASE("a binary is precompiled as the driver of ocloc's release would compile it") {
  need_installed(debian_ocloc);
  const Cache cache;
  const std::string binary = binary_for(cache, "pvc", "add_constant.spv");
  precompile_binary(cache, "dg1", {binary}, debian_ocloc);
  check_clients_hit(cache, Stack::debian12_gpu("dg1"), binary);
}

TEST_CASE("a large binary for another GPU is precompiled in parts") {
  const Cache cache;
  const std::string binary = binary_for(cache, "pvc", "parts/plain.spv");
  precompile_binary(cache, "acm_g10", {"--kernel", "K12", binary});
  for (const ListedEntry& entry : cache.entries()) {
    CHECK_THAT(field_of_key(cache, entry.key, "part"), contains(" of 24"));
  }
  check_clients_hit(cache, Stack::sid_gpu("dg2"), binary, "_ZTS3K12");
}

TEST_CASE("an archive that the driver would refuse is left out, with the remedy") {
  const Cache cache;
  run_ok(clean_command(cache.scratch, {sid_ocloc(), "compile", "-file",
                                       cache.scratch.write("k.cl", kernel_adding(1)), "-device",
                                       "pvc,tgllp", "-output", "archive", "-output_no_suffix"}));
  const std::string archive = cache.scratch / "archive";
  CHECK_THAT(precompile_binary(cache, "acm_g10", {archive}).dump(),
             contains("unpredictable") && contains("Add the GPU to ocloc's -device"));
  CHECK(run_bare(Stack::sid_gpu("dg2"), clients_of(archive, "compute").front()).status != 0);
  CHECK_THAT(precompile_binary(cache, "pvc", {archive}).dump(), contains("compiles nothing of it"));
}

TEST_CASE("a binary with no SPIR-V inside is refused") {
  const Setup setup;
  setup.check_refused(
      setup.precompile({binary_for(setup, "dg2", "add_constant.spv", {"-exclude_ir"})}),
      "it is native code already, with no SPIR-V inside");
}

TEST_CASE("OpenCL C is precompiled for Level Zero only by its own driver") {
  const Setup setup;
  const std::string source = setup.scratch.write("k.cl", kernel_adding(1));
  setup.check_refused(setup.precompile({"--api", "level_zero", source}), "Use --api opencl");

  const Stack gpu = Stack::sid_gpu("dg2");
  run_ok(
      gpu.wrap(setup.command("precompile", {"--target", "native", "--api", "level_zero", source})));
  CHECK(observe(setup, gpu, ze_client({"--source", source})).verdict() == "hit");

  const Json report = precompile_binary(setup, "pvc", {"--from-cache"});
  CHECK(report["compiled"].integer() == 0);
  CHECK_THAT(report.dump(), contains("not as Level Zero does"));
}

} // namespace syclcache::test
