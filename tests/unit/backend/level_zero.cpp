// What the real drivers cannot show: other devices, and descriptors on which they crash.
#include "backend/level_zero/descriptor.hpp"
#include "backend/level_zero/device.hpp"
#include "key/key.hpp"
#include "os/bytes.hpp"
#include "support/catch.hpp"

#include <cstring>

using namespace syclcache;
using namespace syclcache::level_zero;
using syclcache::test::contains;

namespace {

/// A header and no instruction.
constexpr std::uint32_t empty_spirv[] = {0x07230203, 0x00010000, 0, 1, 0};

ze_module_desc_t descriptor_of(std::string_view bytes) {
  return {.stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
          .format = ZE_MODULE_FORMAT_IL_SPIRV,
          .inputSize = bytes.size(),
          .pInputModule = reinterpret_cast<const std::uint8_t*>(bytes.data())};
}

std::string key_of_link(const char* first_flags, const char* second_flags) {
  ze_module_desc_t descriptor = descriptor_of(bytes_of(empty_spirv));
  const std::size_t sizes[] = {descriptor.inputSize, descriptor.inputSize};
  const std::uint8_t* modules[] = {descriptor.pInputModule, descriptor.pInputModule};
  const char* flags[] = {first_flags, second_flags};
  const ze_module_program_exp_desc_t program{
      ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC, nullptr, 2, sizes, modules, flags};
  descriptor.pNext = &program;
  return make_key(request_of(descriptor).request, DeviceIdentity{}).encoded();
}

template <ze_device_type_t type, std::uint32_t vendor>
ze_result_t describe(ze_device_handle_t /*device*/, ze_device_properties_t* properties) {
  properties->type = type;
  properties->vendorId = vendor;
  std::strncpy(properties->name, "Accelerator", sizeof properties->name);
  return ZE_RESULT_SUCCESS;
}

} // namespace

TEST_CASE("a Level Zero descriptor that is not understood is uncacheable") {
  CHECK_THAT(request_of(descriptor_of("kernel void compute() {}")).why_uncacheable,
             contains("not SPIR-V"));
  CHECK_THAT(request_of({.inputSize = 100}).why_uncacheable, contains("not SPIR-V"));

  ze_module_desc_t descriptor = descriptor_of(bytes_of(empty_spirv));
  REQUIRE(request_of(descriptor).why_uncacheable.empty());
  REQUIRE(request_of(descriptor).request.operation == Operation::Build);
  const ze_module_constants_t no_lists{.numConstants = 1};
  descriptor.pConstants = &no_lists;
  CHECK_THAT(request_of(descriptor).why_uncacheable, contains("null"));

  ze_module_program_exp_desc_t program{ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC};
  descriptor.pNext = &program;
  CHECK_THAT(request_of(descriptor).why_uncacheable, contains("no modules"));
  program.pNext = &descriptor;
  CHECK_THAT(request_of(descriptor).why_uncacheable, contains("unknown extension"));

  CHECK_THAT(request_of({.format = ZE_MODULE_FORMAT_FORCE_UINT32}).why_uncacheable,
             contains("unknown format"));
}

TEST_CASE("spaces count in a Level Zero link only where the driver would run two flags together") {
  CHECK(key_of_link("-a ", "-b") == key_of_link("-a", "  -b"));
  CHECK(key_of_link("-a", "-b") != key_of_link("-a", " -b"));
  CHECK(key_of_link(nullptr, "-b") == key_of_link("", "-b"));
}

TEST_CASE("a Level Zero device that is not an Intel GPU is not cached") {
  const Functions ze{.get_device_properties = GENERATE(&describe<ZE_DEVICE_TYPE_VPU, 0x8086>,
                                                       &describe<ZE_DEVICE_TYPE_GPU, 0x1234>)};
  CHECK_THAT(profile_of(ze, nullptr).why_uncacheable, contains("Accelerator is not an Intel GPU"));
}
