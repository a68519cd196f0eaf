#include "hook/level_zero/worker/dispatch.hpp"

#include "os/library.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace syclcache::level_zero::hook {
namespace {

/// The first version of the API whose tables have the layout below. No earlier loader follows a
/// handle to them.
constexpr std::uint32_t first_known_layout = ZE_MAKE_VERSION(1, 13);

/// The start of ze_dditable_driver_t, which the headers of older loaders lack.
struct CoreTables {
  std::uint32_t version;
  std::uint8_t is_valid;
  std::array<void*, 5> before_driver;
  ze_driver_dditable_t* driver;
  std::array<void*, 15> before_module;
  ze_module_dditable_t* module;
  ze_module_build_log_dditable_t* log;
  ze_kernel_dditable_t* kernel;
};

/// The start of zet_dditable_driver_t.
struct ToolsTables {
  std::uint32_t version;
  std::uint8_t is_valid;
  std::array<void*, 8> before_module;
  zet_module_dditable_t* module;
};

/// Every handle is the address of an object that is at least this large.
HandleStart start_of(const void* handle) {
  HandleStart start;
  std::memcpy(static_cast<void*>(&start), handle, sizeof start);
  return start;
}

bool is_drivers_own(const ModuleOwner& owner) {
  void* drivers_own = nullptr;
  return owner.ze.translate_handle != nullptr &&
         owner.ze.translate_handle(ZEL_HANDLE_DEVICE, owner.device, &drivers_own) ==
             ZE_RESULT_SUCCESS &&
         drivers_own == owner.device;
}

/// Returns whether the start of the device's handle really points to tables.
bool leads_to_tables(const CallOrigin& origin, const ModuleOwner& owner) {
  const auto get_extensions =
      reinterpret_cast<decltype(&zeDriverGetExtensionProperties)>(origin.find_beside(
          reinterpret_cast<const void*>(owner.ze.get_drivers), "zeDriverGetExtensionProperties"));
  const auto is_meant = [](const ze_driver_extension_properties_t& extension) {
    return std::string_view(extension.name) == "ZE_extension_driver_ddi_handles";
  };
  const auto has_those_tables = [&](ze_driver_handle_t driver) {
    return start_of(driver).core_tables == start_of(owner.device).core_tables &&
           std::ranges::any_of(list<ze_driver_extension_properties_t>(get_extensions, driver),
                               is_meant);
  };
  return get_extensions != nullptr &&
         std::ranges::any_of(list<ze_driver_handle_t>(owner.ze.get_drivers), has_those_tables);
}

bool wrap_in_place(const CallOrigin& origin, const HandleStart& start) {
  const auto* core = static_cast<const CoreTables*>(start.core_tables);
  const auto* tools = static_cast<const ToolsTables*>(start.tools_tables);
  if (core == nullptr || tools == nullptr ||
      std::min(core->version, tools->version) < first_known_layout) {
    return false;
  }
  const std::array<const void*, 5> tables{core->driver, core->module, core->log, core->kernel,
                                          tools->module};
  return std::ranges::all_of(tables, os::is_writable_static) &&
         origin.wrap_tables(
             {*core->driver, *core->module, *core->log, *core->kernel, *tools->module});
}

} // namespace

HandleStart handle_start_for(ze_device_handle_t device) {
  // If the driver's handles start with something else, no loader looks at the start of ours.
  return start_of(device);
}

std::string catch_calls_below_loader(const CallOrigin& origin, const ModuleOwner& owner) {
  if (!is_drivers_own(owner)) {
    return "the loader wraps the driver's handles, as an old one does if it has several drivers";
  }
  if (os::is_in_other_namespace("libze_loader")) {
    return "the program has opened another Level Zero loader with dlmopen";
  }
  if (leads_to_tables(origin, owner) && !wrap_in_place(origin, start_of(owner.device))) {
    return "the hook cannot wrap the driver's tables of functions";
  }
  return {};
}

} // namespace syclcache::level_zero::hook
