#include "backend/level_zero/device.hpp"

#include "backend/driver_profile.hpp"
#include "intel/targets.hpp"
#include "os/bytes.hpp"
#include "os/fork.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <vector>

namespace syclcache::level_zero {

Functions find_functions(const std::function<void*(const char*)>& find) {
  const auto need = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(find(name));
    if (function == nullptr) {
      throw std::runtime_error(concat("the Level Zero loader has no ", name));
    }
  };
  Functions ze{};
  need(ze.get_drivers, "zeDriverGet");
  need(ze.get_driver_properties, "zeDriverGetProperties");
  need(ze.get_extension_function, "zeDriverGetExtensionFunctionAddress");
  need(ze.get_devices, "zeDeviceGet");
  need(ze.get_sub_devices, "zeDeviceGetSubDevices");
  need(ze.get_device_properties, "zeDeviceGetProperties");
  need(ze.get_compute_properties, "zeDeviceGetComputeProperties");
  need(ze.get_image_properties, "zeDeviceGetImageProperties");
  need(ze.get_module_properties, "zeDeviceGetModuleProperties");
  need(ze.create_module, "zeModuleCreate");
  need(ze.destroy_module, "zeModuleDestroy");
  need(ze.get_native_binary, "zeModuleGetNativeBinary");
  need(ze.get_log_string, "zeModuleBuildLogGetString");
  need(ze.destroy_log, "zeModuleBuildLogDestroy");
  ze.translate_handle =
      reinterpret_cast<decltype(ze.translate_handle)>(find("zelLoaderTranslateHandle"));
  return ze;
}

std::string describe(ze_result_t result) {
  const std::uint32_t big_endian = __builtin_bswap32(result);
  return concat("Level Zero error 0x", to_hex(bytes_of(big_endian)));
}

void check(ze_result_t result, const char* what) {
  if (result != ZE_RESULT_SUCCESS) {
    throw std::runtime_error(concat(what, " failed with ", describe(result)));
  }
}

namespace {

constexpr std::uint32_t intel_vendor_id = 0x8086;

/// ze_device_ip_version_ext_t, which headers before 1.5 lack. Old drivers leave it as it is.
struct IpVersionQuery {
  std::uint32_t stype = 0x1000f;
  const void* next = nullptr;
  std::uint32_t ip_version = 0;
};

/// An address in the library of Intel's GPU driver, or null for any other driver. Names of files
/// would not do: the legacy driver can be loaded beside the current one.
const void* intel_gpu_code(const Functions& ze, ze_driver_handle_t driver) {
  for (const char* name : {"zexDriverImportExternalPointer", "zexKernelGetBaseAddress"}) {
    void* address = nullptr;
    if (ze.get_extension_function(driver, name, &address) == ZE_RESULT_SUCCESS &&
        address != nullptr) {
      return address;
    }
  }
  return nullptr;
}

bool is_among(const Functions& ze, ze_device_handle_t wanted,
              const std::vector<ze_device_handle_t>& devices) {
  return std::any_of(devices.begin(), devices.end(), [&](ze_device_handle_t device) {
    return device == wanted ||
           is_among(ze, wanted, list<ze_device_handle_t>(ze.get_sub_devices, device));
  });
}

/// The API leads from a driver to its devices, and not back.
ze_driver_handle_t driver_of(const Functions& ze, ze_device_handle_t intel_gpu) {
  auto drivers = list<ze_driver_handle_t>(ze.get_drivers);
  std::erase_if(drivers,
                [&](ze_driver_handle_t driver) { return intel_gpu_code(ze, driver) == nullptr; });
  for (ze_driver_handle_t driver : drivers) {
    if (drivers.size() == 1 ||
        is_among(ze, intel_gpu, list<ze_device_handle_t>(ze.get_devices, driver))) {
      return driver;
    }
  }
  throw std::runtime_error("the device's driver cannot be identified");
}

/// "1.3.39122". Only the last number is in ocloc's and OpenCL's versions too.
std::string version_of(const Functions& ze, ze_driver_handle_t driver) {
  ze_driver_properties_t properties{.stype = ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES};
  check(ze.get_driver_properties(driver, &properties), "asking for the driver's version");
  const std::uint32_t version = properties.driverVersion;
  return concat(version >> 24, '.', (version >> 16) & 0xff, '.', version & 0xffff);
}

DeviceIdentity identity_of(const Functions& ze, ze_driver_handle_t driver,
                           const Hardware& hardware) {
  DeviceIdentity identity{.api = Api::LevelZero,
                          .vendor = "Intel(R) Corporation",
                          .name = hardware.name,
                          .driver_version = version_of(ze, driver)};
  describe_intel_gpu(identity, hardware.ip_version, hardware.pci_id);
  return identity;
}

DeviceProfile examine(const Functions& ze, const Hardware& hardware) {
  if (!hardware.is_intel_gpu) {
    return {.why_uncacheable = concat(hardware.name, " is not an Intel GPU, and what decides the "
                                                     "code of its Level Zero driver is not known")};
  }
  ze_driver_handle_t driver = driver_of(ze, hardware.handle);
  return complete_profile(identity_of(ze, driver, hardware), intel_gpu_quirks,
                          intel_gpu_code(ze, driver), true);
}

/// Intel's GPU driver takes OpenCL C since release 25.44. No query tells of it.
bool takes_opencl_c(const Functions& ze, const Hardware& hardware) try {
  constexpr std::uint64_t first_build = 36015;
  return hardware.is_intel_gpu && gpu_driver_of(ze, hardware.handle).build >= first_build;
} catch (const std::runtime_error&) {
  return false;
}

/// ze_intel_device_module_dp_exp_properties_t, from the headers of Intel's GPU driver.
struct DotProductQuery {
  static constexpr std::uint32_t systolic = 2;

  std::uint32_t stype = 0x30013;
  void* next = nullptr;
  std::uint32_t flags = 0;
};

/// Drivers that are too old for the query know only these GPUs with matrix units.
bool is_early_systolic_gpu(const Hardware& hardware) {
  const Target* target = target_of_device(hardware.ip_version, hardware.pci_id);
  return target != nullptr &&
         (target->name == "intel_gpu_pvc" || target->name.starts_with("intel_gpu_acm_"));
}

template <class Properties>
Properties ask(ze_result_t (*function)(ze_device_handle_t, Properties*), ze_device_handle_t device,
               Properties properties) {
  check(function(device, &properties), "asking what the device can run");
  return properties;
}

} // namespace

Hardware hardware_of(const Functions& ze, ze_device_handle_t device) {
  IpVersionQuery query;
  ze_device_properties_t properties{.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES, .pNext = &query};
  check(ze.get_device_properties(device, &properties), "asking what the device is");
  return {device, properties.vendorId == intel_vendor_id && properties.type == ZE_DEVICE_TYPE_GPU,
          properties.deviceId, query.ip_version,
          std::string(trim({properties.name, strnlen(properties.name, sizeof properties.name)}))};
}

bool is_foreign(const Functions& ze, ze_device_handle_t device) {
  const auto drivers = list<ze_driver_handle_t>(ze.get_drivers);
  return !drivers.empty() &&
         std::none_of(drivers.begin(), drivers.end(), [&](ze_driver_handle_t driver) {
           return is_among(ze, device, list<ze_device_handle_t>(ze.get_devices, driver));
         });
}

const DeviceProfile& profile_of(const Functions& ze, ze_device_handle_t device) {
  const Hardware hardware = hardware_of(ze, device);
  static constinit os::Memo<Hardware, DeviceProfile> known;
  return known.get(hardware, [&] { return examine(ze, hardware); });
}

const GpuDriver& gpu_driver_of(const Functions& ze, ze_device_handle_t device) {
  const Hardware hardware = hardware_of(ze, device);
  static constinit os::Memo<Hardware, GpuDriver> known;
  return known.get(hardware, [&] {
    return hardware.is_intel_gpu
               ? syclcache::gpu_driver_of(identity_of(ze, driver_of(ze, device), hardware))
               : GpuDriver{Api::LevelZero};
  });
}

DeviceCapabilities capabilities_of(const Functions& ze, ze_device_handle_t device) {
  const Hardware hardware = hardware_of(ze, device);
  DotProductQuery products;
  const auto general = ask(ze.get_device_properties, device,
                           ze_device_properties_t{ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES});
  const auto compute =
      ask(ze.get_compute_properties, device,
          ze_device_compute_properties_t{ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES});
  const auto images = ask(ze.get_image_properties, device,
                          ze_device_image_properties_t{ZE_STRUCTURE_TYPE_DEVICE_IMAGE_PROPERTIES});
  const auto modules =
      ask(ze.get_module_properties, device,
          ze_device_module_properties_t{ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES,
                                        hardware.is_intel_gpu ? &products : nullptr});
  const bool systolic =
      hardware.is_intel_gpu &&
      ((products.flags & DotProductQuery::systolic) != 0 || is_early_systolic_gpu(hardware));
  const auto sizes = std::min<std::size_t>(compute.numSubGroupSizes, ZE_SUBGROUPSIZE_COUNT);
  return {
      .name = hardware.name,
      .is_cpu = general.type == ZE_DEVICE_TYPE_CPU,
      .is_gpu = general.type == ZE_DEVICE_TYPE_GPU,
      .ip_version = hardware.is_intel_gpu ? hardware.ip_version : 0,
      .pci_id = hardware.is_intel_gpu ? hardware.pci_id : 0,
      .builds_source = takes_opencl_c(ze, hardware),
      .builds_spirv = modules.spirvVersionSupported != 0,
      .has_fp16 = (modules.flags & ZE_DEVICE_MODULE_FLAG_FP16) != 0,
      .has_fp64 = (modules.flags & ZE_DEVICE_MODULE_FLAG_FP64) != 0,
      .has_atomic64 = (modules.flags & ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS) != 0,
      .has_images = images.maxImageDims1D != 0,
      .has_matrix_units = systolic,
      // The API has no query for it, and the conversions came with the matrix units.
      .has_native_bfloat16 = systolic,
      .sub_group_sizes = {compute.subGroupSizes, compute.subGroupSizes + sizes},
      .max_work_group_size = compute.maxTotalGroupSize,
      .max_work_item_sizes = {compute.maxGroupSizeX, compute.maxGroupSizeY, compute.maxGroupSizeZ}};
}

} // namespace syclcache::level_zero
