#include "backend/level_zero/functions.hpp"

#include "os/bytes.hpp"
#include "os/text.hpp"

#include <stdexcept>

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

} // namespace syclcache::level_zero
