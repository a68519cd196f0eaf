#include "intel/selection.hpp"
#include "intel/targets.hpp"
#include "support/catch.hpp"
#include "support/stack.hpp"
#include "unit/binaries.hpp"

namespace syclcache::test {

using namespace std::string_literals;

namespace {

constexpr std::uint32_t future_ip_version = 40U << 22;

DeviceCapabilities gpu(std::uint32_t ip_version, std::uint32_t pci_id = 1) {
  return {.is_gpu = true,
          .ip_version = ip_version,
          .pci_id = pci_id,
          .builds_source = true,
          .builds_spirv = true,
          .sub_group_sizes = {16, 32},
          .max_work_group_size = 1024,
          .max_work_item_sizes = {1024, 512, 64}};
}

DeviceCapabilities gpu(std::string_view name) {
  return gpu(parse_target(name).ip_version);
}

DeviceCapabilities intel_cpu() {
  return {
      .is_cpu = true, .is_intel_cpu_runtime = true, .builds_source = true, .builds_spirv = true};
}

PropertySets needing(const std::vector<property>& requirements) {
  return {{"SYCL/device requirements", requirements}};
}

ImagePointer image_of(const std::string& bytes, const PropertySets& sets = {}) {
  return make_device_image({.bytes = bytes, .properties = sets});
}

ImagePointer spirv(const PropertySets& sets = {}) {
  return image_of(module_of({}), sets);
}

ImagePointer source() {
  return make_device_image({.bytes = "kernel void k() {}", .format = image_format::source});
}

ImagePointer named(const std::string& target, const std::string& bytes = zebin_of("")) {
  return image_of(bytes, needing({{"compile_target", target}}));
}

std::string zebin_for(std::string_view target) {
  return zebin_of(note_of(ip_version_note, parse_target(target).ip_version));
}

std::string objection(const ImagePointer& image, const DeviceCapabilities& device) {
  return suitability_of(*image, device).objection;
}

void check_best_first(const std::vector<ImagePointer>& images, const DeviceCapabilities& device) {
  int previous = -1;
  for (const ImagePointer& image : images) {
    CAPTURE(&image - images.data());
    const Suitability verdict = suitability_of(*image, device);
    CHECK(verdict.objection.empty());
    CHECK(verdict.rank > previous);
    previous = verdict.rank;
  }
}

ImagePointer compiled_by(const std::string& ocloc, const Arguments& options) {
  const Scratch scratch;
  Arguments arguments{ocloc,
                      "compile",
                      "-output",
                      "out",
                      "-output_no_suffix",
                      "-file",
                      scratch.write("k.cl", "kernel void k(global int* p) { *p = 1; }")};
  arguments.insert(arguments.end(), options.begin(), options.end());
  run_ok(clean_command(scratch, arguments));
  const ImagePointer image =
      image_of(read_file(exists(scratch / "out") ? scratch / "out" : scratch / "out.bin"));
  CHECK(image->kernels == std::vector<std::string>{"k"});
  return image;
}

} // namespace

TEST_CASE("images rank from the exact architecture down to source") {
  check_best_first({named("intel_gpu_acm_g11"), named("intel_gpu_acm_g10"),
                    image_of(zebin_for("acm_g11")), image_of(zebin_for("acm_g10")),
                    image_of(zebin_of("")), named("intel_gpu_acm_g11", module_of({})), spirv(),
                    source()},
                   gpu("acm_g11"));
}

TEST_CASE("a compile_target may be an alias, and the device of any revision or driver") {
  const int exact = suitability_of(*named("intel_gpu_acm_g10"), gpu("acm_g10")).rank;
  for (const char* name : {"intel_gpu_dg2_g10", "intel_gpu_12_55_8"}) {
    for (const auto& device : {gpu(0x030dc004), gpu(0x0c0701, 0x56a0), gpu(0, 0x56a0)}) {
      CHECK(objection(named(name), device).empty());
      CHECK(suitability_of(*named(name), device).rank == exact);
    }
  }
}

TEST_CASE("an image for another device says which") {
  CHECK(objection(named("intel_gpu_pvc"), gpu("pvc_vg")) == "it is for intel_gpu_pvc");
  CHECK(objection(named("intel_gpu_dg2_g11"), gpu("acm_g10")) == "it is for intel_gpu_acm_g11");
  CHECK(objection(named("intel_gpu_pvc", module_of({})), gpu("dg1")) == "it is for intel_gpu_pvc");
  CHECK(objection(named("nvidia_gpu_sm_90"), gpu("pvc")) == "it is for nvidia_gpu_sm_90");
  CHECK(objection(image_of(zebin_for("pvc")), gpu("dg1")) == "it is for intel_gpu_pvc");
  CHECK(objection(image_of(zebin_for("pvc")), intel_cpu()) == "it is for intel_gpu_pvc");
  CHECK(objection(image_of(zebin_of("")), intel_cpu()) == "it is for an Intel GPU");
  CHECK(objection(image_of(zebin_of("")), gpu(0, 0)) == "it is for an Intel GPU");
}

TEST_CASE("a GPU that is newer than the table takes code whose notes match it") {
  const std::string zebin = zebin_of(note_of(ip_version_note, future_ip_version));
  check_best_first({named("intel_gpu_future", zebin), spirv()}, gpu(future_ip_version));
  CHECK(objection(image_of(zebin), gpu(future_ip_version)).empty());
  CHECK(objection(image_of(zebin), gpu("pvc")) == "it is for 40.0.0");
  CHECK(objection(named("intel_gpu_pvc"), gpu(future_ip_version)) == "it is for intel_gpu_pvc");
}

TEST_CASE("a GPU of unknown architecture matches no compile_target") {
  CHECK(objection(named("intel_gpu_pvc"), gpu(0, 0xffff)) ==
        "it is for intel_gpu_pvc, and the device's architecture is unknown");
  check_best_first({image_of(zebin_for("pvc")), spirv()}, gpu(0, 0xffff));
}

TEST_CASE("an archive fits if a member does") {
  const ImagePointer image = image_of(archive_of({{"64.bmg", zebin_for("bmg_g21")},
                                                  {"64.12.60.7", zebin_of("")},
                                                  {"generic_ir", zebin_of("")}}));
  CHECK(objection(image, gpu("pvc")).empty());
  CHECK(objection(image, gpu("lnl_m")).empty());
  CHECK(objection(image, gpu("dg1")) == "it is for intel_gpu_bmg_g21 or intel_gpu_pvc");
  const std::string unknown_family = zebin_of(note_of(family_note, 9999));
  CHECK(objection(image_of(archive_of({{"64.new", unknown_family}})), gpu("dg1")).empty());
}

TEST_CASE("a CPU image is for Intel's CPU runtime alone") {
  const std::string object = elf_of(ET_DYN, EM_X86_64, {});
  const std::vector images{named("spir64_x86_64", object),
                           make_device_image({.bytes = object, .target_spec = "spir64_x86_64"})};
  check_best_first({images[0], images[1], spirv()}, intel_cpu());
  for (const ImagePointer& image : images) {
    CHECK(objection(image, gpu("pvc")) == "it is for Intel's CPU runtime");
    CHECK(objection(image, {.is_cpu = true}) == "it is for Intel's CPU runtime");
  }
}

TEST_CASE("the driver must take the format") {
  CHECK_THAT(objection(spirv(), {.builds_source = true}), contains("SPIR-V"));
  CHECK_THAT(objection(source(), {.builds_spirv = true}), contains("OpenCL C"));
}

TEST_CASE("an aspect is asked of the device") {
  using Device = DeviceCapabilities;
  const auto [aspect, flag, name] = GENERATE(table<std::uint32_t, bool Device::*, std::string>({
      {1, &Device::is_cpu, "a CPU"},
      {2, &Device::is_gpu, "a GPU"},
      {5, &Device::has_fp16, "fp16"},
      {6, &Device::has_fp64, "fp64"},
      {9, &Device::has_images, "image support"},
      {28, &Device::has_atomic64, "64-bit atomics"},
      {41, &Device::has_images, "image support"},
      {58, &Device::has_matrix_units, "matrix units"},
  }));
  const ImagePointer image = spirv(needing({{"aspects", packed({aspect})}}));
  Device device{.builds_spirv = true};
  CHECK(objection(image, device) == "it needs " + name);
  device.*flag = true;
  CHECK(objection(image, device).empty());
  CHECK(suitability_of(*image, device).caveat.empty());
}

TEST_CASE("all missing features are named, each once") {
  CHECK(objection(spirv(needing({{"aspects", packed({41, 6, 9})}, {"joint_matrix", "m"s}})),
                  gpu("pvc")) == "it needs fp64 and image support and matrix units");
}

TEST_CASE("an aspect that cannot be asked about makes an image the last resort") {
  const ImagePointer image = image_of(
      zebin_of(""), needing({{"compile_target", "intel_gpu_pvc"s}, {"aspects", packed({81})}}));
  check_best_first({source(), image, spirv(needing({{"aspects", packed({81})}}))}, gpu("pvc"));
  CHECK_THAT(suitability_of(*image, gpu("pvc")).caveat, contains("aspect 81"));
}

TEST_CASE("the sub-group size must be one of the device's, except for ESIMD") {
  const auto of_size = [](std::uint32_t size) { return needing({{"reqd_sub_group_size", size}}); };
  CHECK(objection(spirv(of_size(32)), gpu("pvc")).empty());
  CHECK(objection(spirv(of_size(8)), gpu("pvc")) ==
        "it needs sub-groups of 8, and the device has 16, 32");
  PropertySets esimd = of_size(1);
  esimd.push_back({"SYCL/misc properties", {{"isEsimdImage", 1U}}});
  CHECK(objection(spirv(esimd), gpu("pvc")).empty());
  CHECK(objection(spirv(esimd), intel_cpu()) == "it needs ESIMD");
}

TEST_CASE("the work-group must fit in all and in each dimension") {
  const auto [x, y, z, limit] =
      GENERATE(table<std::uint32_t, std::uint32_t, std::uint32_t, std::string>({
          {1024, 1, 1, ""},
          {4, 4, 64, ""},
          {1, 1, 128, "1x1x128, and the device allows 1024x512x64"},
          {1, 1024, 1, "1x1024x1, and the device allows 1024x512x64"},
          {41, 5, 5, "41x5x5, and the device allows 1024 work-items"},
          {1U << 31, 1U << 31, 4, "2147483648x2147483648x4, and the device allows 1024 work-items"},
      }));
  for (const property& size :
       {property{"reqd_work_group_size", packed({x, y, z})},
        property{"reqd_work_group_size_uint64_t", packed<std::uint64_t>({x, y, z})}}) {
    CHECK(objection(spirv(needing({size})), gpu("pvc")) ==
          (limit.empty() ? "" : "it needs work-groups of " + limit));
  }
  CHECK(
      objection(spirv(needing({{"reqd_work_group_size", packed({256, 4})}})), gpu("pvc")).empty());
}

TEST_CASE("the native bfloat16 library is preferred where it runs") {
  const ImagePointer fallback = spirv({{"SYCL/devicelib metadata", {{"bfloat16", 0U}}}});
  const ImagePointer native = spirv({{"SYCL/devicelib metadata", {{"bfloat16", 1U}}}});
  DeviceCapabilities device = gpu("pvc");
  CHECK(objection(native, device) == "it needs native bfloat16");
  CHECK(objection(fallback, device).empty());
  device.has_native_bfloat16 = true;
  check_best_first({native, fallback}, device);
}

TEST_CASE("the current ocloc's binaries say what they are for") {
  const std::string ocloc = sid_ocloc();
  const ImagePointer zebin = compiled_by(ocloc, {"-device", "pvc"});
  check_best_first({zebin, image_of(zebin_of(""))}, gpu("pvc"));
  CHECK(objection(zebin, gpu("mtl_u")) == "it is for intel_gpu_pvc");

  const ImagePointer archive = compiled_by(ocloc, {"-device", "dg2,bmg"});
  CHECK(objection(archive, gpu("acm_g12")).empty());
  CHECK(objection(archive, gpu("bmg_g31")).empty());
  CHECK(objection(archive, gpu("pvc")) == "it is for intel_gpu_acm_g10 or intel_gpu_bmg_g21");
}

TEST_CASE("the installed ocloc's binaries say what they are for") {
  const std::string ocloc = "/usr/bin/ocloc";
  need_installed(ocloc);
  const std::string target = GENERATE("tgllp", "dg1", "acm-g10", "pvc");
  const ImagePointer zebin = compiled_by(ocloc, {"-device", target, "--format", "zebin"});
  CHECK(objection(zebin, gpu(target)).empty());
  CHECK_THAT(objection(zebin, gpu("mtl_u")), contains(std::string(parse_target(target).name)));
}

TEST_CASE("an archive of the installed ocloc names its members") {
  const std::string ocloc = "/usr/bin/ocloc";
  need_installed(ocloc);
  const ImagePointer archive = compiled_by(ocloc, {"-device", "pvc,tgllp"});
  CHECK(objection(archive, gpu("tgllp")).empty());
  CHECK(objection(archive, gpu("dg1")) == "it is for intel_gpu_pvc or intel_gpu_tgllp");
}

} // namespace syclcache::test
