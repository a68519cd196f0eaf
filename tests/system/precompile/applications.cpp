// Real DPC++ programs, precompiled with no device, on their first run under the simulated GPUs.
#include "os/bytes.hpp"
#include "os/text.hpp"
#include "support/catch.hpp"
#include "support/observation.hpp"
#include "support/paths.hpp"

#include <algorithm>
#include <set>

#include <elf.h>

namespace syclcache::test {
namespace {

struct Platform {
  std::string product;
  std::string target;
  std::string api;

  Stack stack() const { return Stack::sid_gpu(product); }
};

const Platform pvc_opencl{"pvc", "intel_gpu_pvc", "opencl"};
const Platform pvc_level_zero{"pvc", "intel_gpu_pvc", "level_zero"};
const Platform dg2_opencl{"dg2", "intel_gpu_acm_g10", "opencl"};
const Platform dg2_level_zero{"dg2", "intel_gpu_acm_g10", "level_zero"};
const Platform mtl_opencl{"mtl", "intel_gpu_mtl_u", "opencl"};
const Platform mtl_level_zero{"mtl", "intel_gpu_mtl_u", "level_zero"};
const Platform bmg_opencl{"bmg", "intel_gpu_bmg_g21", "opencl"};

Platform each_platform() {
  return GENERATE(pvc_opencl, pvc_level_zero, dg2_opencl, dg2_level_zero, mtl_opencl,
                  mtl_level_zero, bmg_opencl);
}

/// Returns how many programs it compiled.
std::int64_t precompile(const Cache& cache, const Platform& platform, const std::string& program,
                        Arguments more = {}) {
  more.insert(more.end(), {"--ocloc", sid_ocloc(), "--target", platform.target, "--api",
                           platform.api, test_program(program)});
  return cache.json("precompile", more)["compiled"].integer();
}

Observation build_on(const Cache& cache, const Platform& platform, Arguments program) {
  program[0] = test_program(program[0]);
  program.emplace_back("--build-only");
  os::Command command = cache.run_command(platform.stack(), program);
  command.environment["ONEAPI_DEVICE_SELECTOR"] = platform.api + ":gpu";
  return observe(cache, command);
}

/// The sections of the zebin in an entry, by name.
std::map<std::string, std::string> sections_of(const ListedEntry& entry) {
  const std::string file = read_file(entry.path);
  const std::string zebin = file.substr(file.find(ELFMAG));
  const auto header = ByteReader(zebin).read<Elf64_Ehdr>();
  const auto section_at = [&](std::size_t index) {
    return ByteReader(zebin).skip(header.e_shoff + index * sizeof(Elf64_Shdr)).read<Elf64_Shdr>();
  };
  std::map<std::string, std::string> sections;
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr section = section_at(index);
    if (section.sh_type != SHT_NULL) {
      sections[&zebin.at(section_at(header.e_shstrndx).sh_offset + section.sh_name)] =
          zebin.substr(section.sh_offset, section.sh_size);
    }
  }
  return sections;
}

/// For each entry, its instructions and what the compiler tells the driver about them.
std::set<std::string> programs_in(const Cache& cache) {
  std::set<std::string> programs;
  for (const ListedEntry& entry : cache.entries()) {
    std::string program;
    for (const auto& [name, bytes] : sections_of(entry)) {
      program += name.starts_with(".text") || name == ".ze_info" ? bytes : "";
    }
    REQUIRE_FALSE(program.empty());
    programs.insert(program);
  }
  return programs;
}

/// With no intermediate code in an entry, the driver has nothing to compile again unnoticed.
void check_nothing_is_built(const Cache& cache, const Platform& platform,
                            const Arguments& program) {
  CHECK(build_on(cache, platform, program).verdict() == "hit");
  for (const ListedEntry& entry : cache.entries()) {
    CHECK_FALSE(sections_of(entry).contains(".spv"));
  }
}

void check_code_is_the_drivers(const Cache& ahead, const Platform& platform,
                               const Arguments& program) {
  const Cache in_time{.variables = ahead.variables};
  REQUIRE(build_on(in_time, platform, program).verdict() == "stored");
  const std::set<std::string> ours = programs_in(ahead);
  const std::set<std::string> drivers = programs_in(in_time);
  CHECK(std::includes(ours.begin(), ours.end(), drivers.begin(), drivers.end()));
}

} // namespace

TEST_CASE("a precompiled program builds nothing, however it was linked") {
  const std::string form =
      GENERATE("no_pie", "lld", "compressed", "per_kernel", "new_driver", "library");
  CAPTURE(form);
  const Cache cache;
  CHECK(precompile(cache, pvc_level_zero, "forms_" + form) == (form == "per_kernel" ? 3 : 1));
  check_nothing_is_built(cache, pvc_level_zero, {"forms_" + form});
}

TEST_CASE("a precompiled program builds nothing on any GPU, for launches and for bundles") {
  const Platform platform = each_platform();
  const std::string program = GENERATE("forms_stripped", "forms_bfloat16");
  CAPTURE(platform.product, platform.api, program);
  const Cache cache;
  CHECK(precompile(cache, platform, program) == 1);
  check_nothing_is_built(cache, platform, {program});
  check_nothing_is_built(cache, platform, {program, "--bundles"});
}

TEST_CASE("a program without optimization gets the options for that") {
  const Platform platform = GENERATE(dg2_opencl, dg2_level_zero);
  CAPTURE(platform.api);
  const Cache cache;
  precompile(cache, platform, "forms_unoptimized");
  check_nothing_is_built(cache, platform, {"forms_unoptimized"});
}

TEST_CASE("SPIR-V is precompiled only for a GPU that the program has no native image for") {
  const Cache cache;
  CHECK(precompile(cache, pvc_level_zero, "forms_aot_pvc") == 0);
  CHECK(build_on(cache, pvc_level_zero, {"forms_aot_pvc"}).added.builds == 0);

  CHECK(precompile(cache, bmg_opencl, "forms_aot_pvc") == 1);
  check_nothing_is_built(cache, bmg_opencl, {"forms_aot_pvc"});
}

TEST_CASE("a program with native code for another GPU only is precompiled from its SPIR-V") {
  const Platform platform = GENERATE(dg2_opencl, dg2_level_zero);
  CAPTURE(platform.api);
  const Cache cache;
  CHECK(precompile(cache, pvc_level_zero, "forms_only_pvc") == 0);
  CHECK(precompile(cache, platform, "forms_only_pvc") == 1);
  check_nothing_is_built(cache, platform, {"forms_only_pvc"});
  check_nothing_is_built(cache, platform, {"forms_only_pvc", "--bundles"});
  check_code_is_the_drivers(cache, platform, {"forms_only_pvc"});
}

TEST_CASE("the profile of such a program moves to another GPU and API") {
  const Cache cache{.variables = {{"SYCLCACHE_AHEAD", "0"}}};
  REQUIRE(build_on(cache, dg2_opencl, {"forms_only_pvc"}).verdict() == "stored");
  const auto compiled_for = [&cache](const std::string& target) {
    return cache
        .json("precompile", {"--ocloc", sid_ocloc(), "--target", target, "--api", "level_zero",
                             "--used", test_program("forms_only_pvc")})["compiled"]
        .integer();
  };
  CHECK(compiled_for("pvc") == 0);
  CHECK(compiled_for("mtl_u") == 1);
  CHECK(build_on(cache, mtl_level_zero, {"forms_only_pvc"}).verdict() == "hit");
}

TEST_CASE("ESIMD, requirements, register sizes and imported symbols give the driver's own code") {
  const Platform platform = GENERATE(pvc_level_zero, pvc_opencl, dg2_opencl, mtl_level_zero);
  CAPTURE(platform.product, platform.api);
  const Cache cache;
  // Of five kernels, PVC has no sub-groups for one and DG2 no fp64 for another. One is linked with
  // two images, in either order.
  CHECK(precompile(cache, platform, "demanding") == (platform.product == "mtl" ? 6 : 5));
  check_nothing_is_built(cache, platform, {"demanding"});
  check_code_is_the_drivers(cache, platform, {"demanding"});
}

TEST_CASE("DPC++'s variables count as they will when the program runs") {
  const Platform platform = GENERATE(dg2_opencl, dg2_level_zero);
  const os::Environment variables = GENERATE(
      os::Environment{{"SYCL_PROGRAM_COMPILE_OPTIONS", "-cl-opt-disable"}},
      os::Environment{{"SYCL_PROGRAM_APPEND_COMPILE_OPTIONS", "-ze-opt-large-register-file"},
                      {"UR_L0_ENABLE_RELAXED_ALLOCATION_LIMITS", "1"}});
  CAPTURE(platform.api, variables.begin()->first);
  const Cache cache{.variables = variables};
  CHECK(precompile(cache, platform, "library_user") == 1);
  check_nothing_is_built(cache, platform, {"library_user"});
  check_code_is_the_drivers(cache, platform, {"library_user"});
}

TEST_CASE("a program is precompiled with the constants that are named, and with its defaults") {
  const Cache cache;
  precompile(cache, pvc_level_zero, "features",
             {"--spec-constant", "2=7", "--spec-constant", "0=3"});
  check_nothing_is_built(cache, pvc_level_zero, {"features", "constants"});
  check_nothing_is_built(cache, pvc_level_zero, {"features", "constants", "7", "3"});
  CHECK(build_on(cache, pvc_level_zero, {"features", "constants", "8", "3"}).verdict() == "stored");
}

TEST_CASE("an image that the runtime links with its device libraries gives the driver's own code") {
  const Platform platform = GENERATE(pvc_level_zero, mtl_opencl);
  CAPTURE(platform.product, platform.api);
  const Cache cache{.variables = {{"LD_LIBRARY_PATH", concat(paths::rig_dir, "/dpcpp/lib")}}};
  CHECK(precompile(cache, platform, "library_functions") == 2);
  check_nothing_is_built(cache, platform, {"library_functions"});
  check_code_is_the_drivers(cache, platform, {"library_functions"});
}

TEST_CASE("a record with device libraries moves to a GPU, from a CPU or from the other API") {
  const Cache cache{.variables = {{"CMPLR_ROOT", concat(paths::rig_dir, "/dpcpp")}}};
  if (GENERATE(true, false)) {
    CHECK(cache.run_ok(Stack::intel_cpu(), {test_program("library_functions")}).output ==
          "result 1\nresult 2\n");
  } else {
    REQUIRE(build_on(cache, dg2_opencl, {"library_functions"}).verdict() == "stored");
  }
  cache.json("precompile", {"--ocloc", sid_ocloc(), "--target", pvc_level_zero.target, "--api",
                            "level_zero", "--from-cache"});
  CHECK(build_on(cache, pvc_level_zero, {"library_functions"}).verdict() == "hit");
}

TEST_CASE("a program that loads SYCLBIN files builds nothing once they are precompiled") {
  const Platform platform = GENERATE(dg2_opencl, pvc_level_zero);
  const Arguments names = GENERATE(Arguments{"input"}, Arguments{"object"}, Arguments{"executable"},
                                   Arguments{"importer", "exporter"});
  CAPTURE(platform.api, names);
  const Cache cache;
  Arguments files;
  for (const std::string& name : names) {
    files.push_back(test_program(name + ".syclbin"));
  }
  Arguments program = {"bundle_loader", names.size() == 1 ? names[0] : "object"};
  program.insert(program.end(), files.begin(), files.end());
  files.pop_back();
  precompile(cache, platform, names.back() + ".syclbin", files);
  check_nothing_is_built(cache, platform, program);
}

TEST_CASE("a recorded link is precompiled with the values of its constants") {
  const os::Environment variables = {{"SYCL_FORCE_LINK", "1"}};
  const Arguments program = {"features", "constants", "77", "3"};
  const Cache recorded{.variables = variables};
  REQUIRE(build_on(recorded, mtl_opencl, program).verdict() == "stored");

  const Cache cache{.variables = variables};
  CHECK(
      cache
          .json("precompile", {"--ocloc", sid_ocloc(), "--target", dg2_opencl.target, "--api",
                               "opencl", "--from-cache", "--source-dir", recorded.root})["compiled"]
          .integer() == 1);
  check_nothing_is_built(cache, dg2_opencl, program);
  check_code_is_the_drivers(cache, dg2_opencl, program);
}

} // namespace syclcache::test
