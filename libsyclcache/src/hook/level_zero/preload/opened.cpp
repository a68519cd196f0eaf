// For hosts that open the loader and ask it for functions, as DPC++ does. No preloaded export is
// seen that way, and a loader linked with -Bsymbolic-functions calls none either. What is left is
// to answer for dlsym. The loader gets its drivers' functions that way too, and those are wrapped
// for the calls that pass the hook by: see worker/dispatch.hpp.
#include "hook/level_zero/preload/calls.hpp"
#include "hook/level_zero/preload/isolated.hpp"
#include "hook/level_zero/preload/libc.hpp"
#include "hook/level_zero/preload/opencl.hpp"
#include "hook/level_zero/preload/symbols.hpp"
#include "hook/wrappers.hpp"
#include "os/system_calls.hpp"

#include <string_view>

#include <level_zero/ze_ddi.h>
#include <level_zero/zet_ddi.h>

namespace syclcache::level_zero::preload {
namespace {

using Worker = hook::WorkerFunctions;

// The table of a host that was written for an earlier version may end before the later functions.

void wrap_table(ze_module_dditable_t& table, ze_api_version_t version) {
  wrap<to_worker<&Worker::destroy_module>>(table.pfnDestroy);
  wrap<to_worker<&Worker::dynamic_link>>(table.pfnDynamicLink);
  wrap<to_worker<&Worker::get_native_binary>>(table.pfnGetNativeBinary);
  wrap<to_worker<&Worker::get_global_pointer>>(table.pfnGetGlobalPointer);
  wrap<to_worker<&Worker::get_kernel_names>>(table.pfnGetKernelNames);
  wrap<to_worker<&Worker::get_properties>>(table.pfnGetProperties);
  wrap<to_worker<&Worker::get_function_pointer>>(table.pfnGetFunctionPointer);
  if (version >= ZE_API_VERSION_1_3) {
    wrap<to_worker<&Worker::inspect_linkage>>(table.pfnInspectLinkageExt);
  }
}

void wrap_table(ze_module_build_log_dditable_t& table, ze_api_version_t /*version*/) {
  wrap<to_worker<&Worker::get_log_string>>(table.pfnGetString);
  wrap<to_worker<&Worker::destroy_log>>(table.pfnDestroy);
}

void wrap_table(ze_kernel_dditable_t& table, ze_api_version_t /*version*/) {
  wrap<to_worker<&Worker::create_kernel>>(table.pfnCreate);
}

void wrap_table(zet_module_dditable_t& table, ze_api_version_t /*version*/) {
  wrap<to_worker<&Worker::get_debug_info>>(table.pfnGetDebugInfo);
}

void wrap_table(ze_driver_dditable_t& table, ze_api_version_t version) {
  if (version >= ZE_API_VERSION_1_1) {
    wrap<get_extension_function>(table.pfnGetExtensionFunctionAddress);
  }
}

template <class Table>
ze_result_t get_table(ze_result_t (*next)(ze_api_version_t, Table*), ze_api_version_t version,
                      Table* table) {
  const ze_result_t result = next(version, table);
  if (result == ZE_RESULT_SUCCESS) {
    wrap_table(*table, version);
  }
  return result;
}

/// Only a call from above the loader is cached, since the worker builds with the loader's handles.
ze_result_t get_loaders_module_table(ze_pfnGetModuleProcAddrTable_t next, ze_api_version_t version,
                                     ze_module_dditable_t* table) {
  const ze_result_t result = get_table(next, version, table);
  if (result == ZE_RESULT_SUCCESS) {
    wrap<create_module>(table->pfnCreate);
  }
  return result;
}

struct Interception {
  std::string_view name;
  void* (*wrapper_around)(void* next);
  bool is_exported = false;
  /// This wraps the function of that name in a driver or a layer. It is null if that is left alone.
  void* (*wrapper_below_loader)(void* next) = nullptr;
};

/// It differs from get_table only in having wrappers of its own, which leaves the loaders theirs.
template <class Table>
ze_result_t get_drivers_table(ze_result_t (*next)(ze_api_version_t, Table*),
                              ze_api_version_t version, Table* table) {
  return get_table(next, version, table);
}

template <class Table, auto get_loaders_table = get_table<Table>>
constexpr Interception table_getter(std::string_view name) {
  return {name, Wrappers<get_loaders_table>::around_address, false,
          Wrappers<get_drivers_table<Table>>::around_address};
}

constexpr Interception interceptions[] = {
    {"zeModuleCreate", Wrappers<create_module>::around_address, true},
    {"zeModuleBuildLogGetString", Wrappers<to_worker<&Worker::get_log_string>>::around_address,
     true},
    {"zeModuleBuildLogDestroy", Wrappers<to_worker<&Worker::destroy_log>>::around_address, true},
    {"zeModuleDestroy", Wrappers<to_worker<&Worker::destroy_module>>::around_address, true},
    {"zeKernelCreate", Wrappers<to_worker<&Worker::create_kernel>>::around_address, true},
    {"zeModuleGetKernelNames", Wrappers<to_worker<&Worker::get_kernel_names>>::around_address,
     true},
    {"zeModuleGetProperties", Wrappers<to_worker<&Worker::get_properties>>::around_address, true},
    {"zeModuleGetNativeBinary", Wrappers<to_worker<&Worker::get_native_binary>>::around_address,
     true},
    {"zeModuleGetGlobalPointer", Wrappers<to_worker<&Worker::get_global_pointer>>::around_address,
     true},
    {"zeModuleGetFunctionPointer",
     Wrappers<to_worker<&Worker::get_function_pointer>>::around_address, true},
    {"zeModuleDynamicLink", Wrappers<to_worker<&Worker::dynamic_link>>::around_address, true},
    {"zeModuleInspectLinkageExt", Wrappers<to_worker<&Worker::inspect_linkage>>::around_address,
     true},
    {"zetModuleGetDebugInfo", Wrappers<to_worker<&Worker::get_debug_info>>::around_address, true},
    {"zelLoaderTranslateHandle", Wrappers<to_worker<&Worker::translate_handle>>::around_address,
     true},
    {"zeDriverGetExtensionFunctionAddress", Wrappers<get_extension_function>::around_address, true},
    // The static part of the loader, which DPC++ has, calls this one.
    {"zelLoaderTranslateHandleInternal",
     Wrappers<to_worker<&Worker::translate_handle>>::around_address},
    table_getter<ze_module_dditable_t, get_loaders_module_table>("zeGetModuleProcAddrTable"),
    table_getter<ze_module_build_log_dditable_t>("zeGetModuleBuildLogProcAddrTable"),
    table_getter<ze_kernel_dditable_t>("zeGetKernelProcAddrTable"),
    table_getter<ze_driver_dditable_t>("zeGetDriverProcAddrTable"),
    table_getter<zet_module_dditable_t>("zetGetModuleProcAddrTable"),
};

/// A loader asks for these in the call that loads a driver, in order to initialise it.
bool starts_a_driver(const char* name) {
  return same(name, "zeGetGlobalProcAddrTable") || same(name, "zesGetGlobalProcAddrTable");
}

const Interception* interception_of(const char* name) {
  // A loader looks up thousands of names, and few have the length of one of ours.
  const std::size_t length = length_of(name);
  for (const Interception& interception : interceptions) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): each name is a literal
    if (length == interception.name.size() && same(name, interception.name.data())) {
      return &interception;
    }
  }
  return nullptr;
}

/// Whether a host that probes for Level Zero has found our export and nothing behind it.
bool is_hollow(const void* found, const void* caller, const char* name) {
  return is_ours(found) && displaced_function(caller, name) == nullptr;
}

/// Fails as dlsym would if we did not export the name.
void* fail_to_find(void* handle, const char* name) {
  next_definition(name);
  // An old glibc leaves no error when a search for RTLD_NEXT fails, but does for any other.
  if (handle != RTLD_NEXT && ::dlvsym != nullptr && ::dlerror() == nullptr) {
    return ::dlvsym(RTLD_DEFAULT, name, "NONE");
  }
  return next_definition(name);
}

void* find_in_library(void* handle, const char* name) {
  void* found = next_dlsym()(handle, name);
  if (found == nullptr) {
    return nullptr;
  }
  const os::PreservedErrno preserved;
  // The program's handle leads to our export, but never to a loader that was opened privately.
  if (is_ours(found) && next_definition(name) == nullptr) {
    return fail_to_find(handle, name);
  }
  if (!is_in_library(found, "") && current_worker() != nullptr) {
    // It lies in another namespace, whose loader a constructor may have started.
    void* wrapper = isolated_wrapper(name, found);
    return wrapper != nullptr ? wrapper : found;
  }
  // Drivers and layers export the same names, for the loader.
  const Interception& interception = *interception_of(name);
  const auto wrapper_around =
      is_in_loader(found) ? interception.wrapper_around : interception.wrapper_below_loader;
  if (wrapper_around == nullptr) {
    return found;
  }
  void* wrapper = wrapper_around(found);
  if (wrapper == nullptr) {
    note_unwrapped_function();
  }
  return wrapper != nullptr ? wrapper : found;
}

} // namespace

bool wrap_tables(const hook::DriverTables& tables) {
  // Such tables are younger than any function that is wrapped.
  wrap_table(tables.driver, ZE_API_VERSION_CURRENT);
  wrap_table(tables.module, ZE_API_VERSION_CURRENT);
  wrap_table(tables.log, ZE_API_VERSION_CURRENT);
  wrap_table(tables.kernel, ZE_API_VERSION_CURRENT);
  wrap_table(tables.tools_module, ZE_API_VERSION_CURRENT);
  return !has_unwrapped_function();
}

bool is_intercepted(const char* name) {
  return name[0] == 'z' && name[1] == 'e' && interception_of(name) != nullptr;
}

void* isolated_wrapper(const char* name, void* function) {
  const Interception& interception = *interception_of(name);
  if (interception.wrapper_below_loader != nullptr) {
    return interception.wrapper_below_loader(function);
  }
  return same(name, "zeModuleCreate") ? nullptr : interception.wrapper_around(function);
}

/// The function that is to take this call of dlsym.
extern "C" [[gnu::used]] Dlsym syclcache_route_dlsym(void* handle, const char* name,
                                                     const void* caller) {
  const bool names_library = handle != RTLD_DEFAULT && handle != RTLD_NEXT;
  if (names_library && current_worker() != nullptr) {
    const os::PreservedErrno preserved;
    follow_isolated_loaders(handle);
  }
  if (same(name, "dlmopen")) {
    note_unwrapped_function();
  }
  if (names_library && same(name, opencl_driver_entry)) {
    return find_opencl_driver_entry;
  }
  if (name[0] != 'z' || name[1] != 'e') {
    return next_dlsym();
  }
  const os::PreservedErrno preserved;
  if (starts_a_driver(name)) {
    record_driver_start();
    prepare_worker();
  }
  const Interception* interception = interception_of(name);
  if (interception == nullptr) {
    return next_dlsym();
  }
  if (names_library) {
    return find_in_library;
  }
  return interception->is_exported && is_hollow(next_dlsym()(RTLD_DEFAULT, name), caller, name)
             ? fail_to_find
             : next_dlsym();
}

} // namespace syclcache::level_zero::preload

// RTLD_NEXT and RTLD_DEFAULT are relative to dlsym's return address, so the real one has to be
// jumped to with the stack as we got it. Only assembly guarantees that.
asm(R"(
  .macro syclcache_routed name, route
  .globl \name
  .type \name, @function
\name:
  .cfi_startproc
  endbr64
  movq (%rsp), %rdx
  subq $24, %rsp
  .cfi_adjust_cfa_offset 24
  movq %rdi, (%rsp)
  movq %rsi, 8(%rsp)
  call \route
  movq (%rsp), %rdi
  movq 8(%rsp), %rsi
  addq $24, %rsp
  .cfi_adjust_cfa_offset -24
  jmp *%rax
  .cfi_endproc
  .size \name, . - \name
  .endm

  .pushsection .text
  syclcache_routed dlsym, syclcache_route_dlsym
  .hidden syclcache_isolated_dlsym
  syclcache_routed syclcache_isolated_dlsym, syclcache_route_isolated_dlsym
  .popsection
)");
