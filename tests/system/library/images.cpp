// How the linked library chooses among registered images, on real drivers.
#include "os/compression.hpp"
#include "support/paths.hpp"
#include "support/sanitizers.hpp"
#include "system/library/fixture.hpp"

using namespace syclcache;
using namespace syclcache::test;

namespace {

/// Makes FILE of seven.spv, as a compiler does ahead of time.
void compile_ahead(const Library& library, const std::string& file, Arguments flags) {
  flags.insert(flags.begin(),
               {sid_ocloc(), "compile", "-spirv_input", "-file", "seven.spv", "-o", file});
  run_ok(clean_command(library.cache.scratch, flags));
}

/// Makes TARGET.bin, which the library's API can load, and TARGET.prop.
void compile_for(const Library& library, const std::string& target, const std::string& device) {
  Arguments flags = {"-device", device, "-exclude_ir"};
  if (!library.is_level_zero() && target != "pvc") {
    flags.insert(flags.end(), {"-stateful_address_mode", "bindful"});
  }
  compile_ahead(library, target + ".bin", flags);
  library.require(target + ".prop", array_property("compile_target", "intel_gpu_" + target));
}

/// Steps that check which image the kernel `compute` comes from, alone and in bundles.
std::string comes_from(std::string_view image) {
  return concat(R"(
    alone = kernel compute     => result 7
    expected = program )",
                image, R"(
    wanted = kernel compute in=expected
    same alone wanted          => yes
    ready = executable
    a = kernel compute in=ready
    same a wanted              => yes
    raw = input
    built = build raw
    b = kernel compute in=built
    same b wanted              => yes
  )");
}

std::string aspect(std::uint32_t number) {
  return array_property("aspects", bytes_of(number));
}

} // namespace

TEST_CASE("an image is known by its content, compressed or not") {
  const Library library(each_way());
  const Scratch& folder = library.cache.scratch;
  folder.write("seven.zst", compress(read_file(folder / "seven.spv")));
  const Stats added = library
                          .play(R"(
    packed = image seven.zst     => kernels [compute]
    a = kernel compute           => result 7
    plain = image seven.spv
    same packed plain            => yes
    unregister packed
    b = kernel compute           => result 7
    same a b                     => yes
    tuned = image seven.spv options=OPTION
    same plain tuned             => no
    unregister plain
    c = kernel compute           => result 7
    same a c                     => no)")
                          .added;
  CHECK(added.builds == 2);
  CHECK(added.hits == 0);
}

TEST_CASE("images with one kernel name, registered from one address, each get their own code") {
  const Library library(each_way());
  const Stats cold = library.play_twice(R"(
    seven = image seven.spv
    old = kernel compute       => result 7
    unregister seven
    kernel compute             => unknown_kernel
    five = image constant.spv
    new = kernel compute       => result 5
    same old new               => no
    run old                    => result 7
    seven = image seven.spv
    kernel compute             => ambiguous_kernel ... five and seven
    p = program seven
    q = program five
    a = kernel compute in=p    => result 7
    b = kernel compute in=q    => result 5
    same a old                 => yes
    same b new                 => yes)");
  CHECK(cold.builds == 2);
}

TEST_CASE(
    "requirements take part in the choice, and the error says why each image was passed over") {
  const Library library(each_way());
  const bool cpu = library.way == Way::IntelCpu;
  const auto work_group = [](std::uint64_t size) {
    return array_property("reqd_work_group_size_uint64_t",
                          bytes_of(std::array<std::uint64_t, 3>{size, 1, 1}));
  };
  library.require("kind.prop", aspect(cpu ? 2 : 1));
  library.require("narrow.prop", "reqd_sub_group_size=1|7");
  library.require("huge.prop", work_group(1 << 20));
  library.require("tgllp.prop", "compile_target=2|4BAAAAAAAAQauRXZs91ZwV3X0dGbsBH");
  library.require("fits.prop",
                  concat(aspect(cpu ? 1 : 2), "\nreqd_sub_group_size=1|16\n", work_group(64)));
  const std::string reasons = concat(
      "no_suitable_image ... kind (spirv): it needs ", cpu ? "a GPU" : "a CPU",
      " ... narrow (spirv): it needs sub-groups of 7 ... huge (spirv): it needs work-groups of "
      "1048576x1x1 ... tgllp (spirv): it is for intel_gpu_tgllp\n");
  const Stats added = library
                          .play(concat(R"(
    kind = image constant.spv properties=kind.prop
    narrow = image constant.spv properties=narrow.prop
    huge = image constant.spv properties=huge.prop
    tgllp = image constant.spv properties=tgllp.prop
    kernel compute => )",
                                       reasons, "input kernels=compute => ", reasons, R"(
    executable => kernels []
    fits = image seven.spv properties=fits.prop)",
                                       comes_from("fits")))
                          .added;
  CHECK(added.builds == 1);
}

TEST_CASE("both APIs see which features a GPU has") {
  Library library(each_gpu_api());
  library.require("fp64.prop", aspect(6));
  library.require("matrix.prop", aspect(58));
  library.require("images.prop", aspect(9));
  const auto check_gpu = [&](const std::string& product, bool fp64, bool matrix, bool images) {
    const auto verdict = [](bool has) {
      return has ? "kernels [compute]\n" : "no_suitable_image\n";
    };
    library.product = product;
    library.play(concat(R"(
      a = image seven.spv properties=fp64.prop
      b = image seven.spv properties=matrix.prop
      c = image seven.spv properties=images.prop
      input images=a => )",
                        verdict(fp64), "input images=b => ", verdict(matrix), "input images=c => ",
                        verdict(images)));
  };
  check_gpu("pvc", true, true, false);
  check_gpu("dg2", false, true, true);
  check_gpu("mtl", true, false, true);
}

TEST_CASE("PVC and DG2 load their own images, and MTL compiles the SPIR-V once") {
  Library library(each_gpu_api());
  compile_for(library, "pvc", "pvc");
  compile_for(library, "acm_g10", "acm-g10");
  const auto builds_on = [&](const std::string& product, std::string_view image) {
    library.product = product;
    return library
        .play(R"(
      spirv = image seven.spv
      pvc = image pvc.bin properties=pvc.prop
      dg2 = image acm_g10.bin properties=acm_g10.prop)" +
              comes_from(image))
        .added.builds;
  };
  CHECK(builds_on("pvc", "pvc") == 0);
  CHECK(builds_on("dg2", "dg2") == 0);
  CHECK(library.cache.entries().empty());
  CHECK(builds_on("mtl", "spirv") == 1);
  CHECK(builds_on("mtl", "spirv") == 0);
}

TEST_CASE("the exact architecture comes first, then a compatible one, a generic image and SPIR-V") {
  Library library(each_gpu_api());
  library.product = "lnl";
  for (const auto& [target, device] : {std::pair("lnl_m", "lnl-m"), {"bmg_g21", "bmg-g21"}}) {
    compile_for(library, target, device);
  }
  Arguments unoptimised = {"-device", "lnl-m", "-exclude_ir", "-options", "-cl-opt-disable"};
  if (!library.is_level_zero()) {
    unoptimised.insert(unoptimised.end(), {"-stateful_address_mode", "bindful"});
  }
  compile_ahead(library, "generic.bin", unoptimised);
  const Stats added =
      library
          .play(concat(R"(
    spirv = image seven.spv
    generic = image generic.bin
    compatible = image bmg_g21.bin properties=bmg_g21.prop
    exact = image lnl_m.bin properties=lnl_m.prop)",
                       comes_from("exact"), "unregister exact", comes_from("compatible"),
                       "unregister compatible", comes_from("generic"), "unregister generic",
                       comes_from("spirv")))
          .added;
  CHECK(added.builds == 1);
}

TEST_CASE("Intel's CPU runtime loads its own native image, and no other device does") {
  Library library(Way::IntelCpu);
  const std::string compiler = concat(paths::rig_dir, "/dpcpp/bin/opencl-aot");
  run_ok(library.stack().wrap(
      clean_command(library.cache.scratch, {compiler, "--device=cpu", "seven.spv", "-o=cpu.bin"})));
  const std::string images = R"(
    spirv = image seven.spv
    cpu = image cpu.bin kernels=compute spec=spir64_x86_64)";
  CHECK(library.play(images + comes_from("cpu")).added.builds == 0);
  library.way = Way::GpuOpenCl;
  CHECK(library.play(images + comes_from("spirv")).added.builds == 1);
}

TEST_CASE("the SPIR-V inside a binary for another GPU is the last resort, and is cached") {
  Library library(GENERATE(Way::GpuOpenCl, Way::GpuLevelZero));
  library.under_hooks = GENERATE(false, true);
  compile_ahead(library, "other.bin", {"-device", "acm-g10"});
  const Stats cold = library.play_twice(R"(
    other = image other.bin
    alone = kernel compute => result 7
    ready = executable
    bundled = kernel compute in=ready
    same alone bundled     => yes)");
  CHECK(cold.builds == 1);
}

TEST_CASE("a binary that the driver refuses, or would compile again, is passed over") {
  Library library(Way::GpuOpenCl);
  library.product = "dg2";
  // The driver loses a kernel's description when it refuses one of them.
  allow_leaks(library.cache.variables);
  // These address buffers as Level Zero does.
  compile_ahead(library, "bare.bin", {"-device", "acm-g10", "-exclude_ir"});
  compile_ahead(library, "full.bin", {"-device", "acm-g10"});
  const Stats added = library
                          .play(R"(
    bare = image bare.bin
    kernel compute => no_suitable_image ... bare (native): the driver refuses
    full = image full.bin
    spirv = image seven.spv)" + comes_from("spirv"))
                          .added;
  CHECK(added.builds == 1);
}
