#include "backend/level_zero/device.hpp"

#include "backend/driver_profile.hpp"
#include "os/memo.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <vector>

namespace syclcache::level_zero {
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

DeviceProfile examine(const Functions& ze, const Hardware& hardware) {
  if (!hardware.is_intel_gpu) {
    return {.why_uncacheable = concat(hardware.name, " is not an Intel GPU, and what decides the "
                                                     "code of its Level Zero driver is not known")};
  }
  ze_driver_handle_t driver = driver_of(ze, hardware.handle);
  DeviceIdentity identity{.api = Api::LevelZero,
                          .vendor = "Intel(R) Corporation",
                          .name = hardware.name,
                          .driver_version = version_of(ze, driver)};
  describe_intel_gpu(identity, hardware.ip_version, hardware.pci_id);
  return complete_profile(std::move(identity), DriverFamily::IntelGpu, intel_gpu_code(ze, driver),
                          true);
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

} // namespace syclcache::level_zero
