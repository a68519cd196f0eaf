#pragma once

#include "backend/level_zero/module.hpp"
#include "hook/level_zero/interface.hpp"

// Some code calls the loader without passing the hook, such as a plug-in that was opened with
// RTLD_DEEPBIND. It may be given a handle of ours at any time, so its calls are caught on their way
// from the loader to the driver. A loader has three ways to find a driver's function:
//
// - With one driver, it uses the tables that the driver filled in. The preloaded part has wrapped
//   their functions.
// - With several, a recent loader follows pointers at the start of the handle to the driver's own
//   tables. So our handles start with the same pointers, and those tables are wrapped in place.
// - Otherwise every handle is an object of the loader's, whose layout is private. Ours cannot pass.

namespace syclcache::level_zero::hook {

/// The start of a handle under the extension ZE_extension_driver_ddi_handles. It must be the first
/// base of each record whose address serves as a handle.
struct HandleStart {
  const void* core_tables = nullptr;
  const void* tools_tables = nullptr;
};

/// Returns the start for a handle of ours that stands for an object of the device.
HandleStart handle_start_for(ze_device_handle_t device);

/// Makes the loader's calls with our handles lead back to the hook. Returns why that cannot be
/// done, or an empty string.
std::string catch_calls_below_loader(const CallOrigin& origin, const ModuleOwner& owner);

} // namespace syclcache::level_zero::hook
