#pragma once

#include "backend/level_zero/module.hpp"
#include "hook/level_zero/interface.hpp"

// Modules whose build was deferred: see cache/parts.hpp. The driver has no module for such a one,
// so the host gets a handle of ours, and the hook must see every call that takes it. Kernels are
// the driver's own, so launches do not pass through the hook.

namespace syclcache::level_zero::hook {

/// Prepares for a handle of ours. Returns why the host may still call the loader with it in a way
/// that the hook does not see, or an empty string.
std::string why_handle_is_unsafe(const CallOrigin& origin, const ModuleOwner& owner);

/// Gives the host handles for a deferred module and, unless `log` is null, for its log. That
/// starts with `warning`, which must last.
void hand_over_deferred(const ModuleOwner& owner, std::shared_ptr<PartedProgram> parted,
                        std::string_view warning, ze_module_handle_t* module,
                        ze_module_build_log_handle_t* log);

// These are the functions of WorkerFunctions. Each passes a handle of the driver's on unchanged, so
// a call may come by both above and below the loader.

ze_result_t destroy_module(decltype(&zeModuleDestroy) next, ze_module_handle_t module);
ze_result_t create_kernel(decltype(&zeKernelCreate) next, ze_module_handle_t module,
                          const ze_kernel_desc_t* descriptor, ze_kernel_handle_t* kernel);
ze_result_t get_kernel_names(decltype(&zeModuleGetKernelNames) next, ze_module_handle_t module,
                             std::uint32_t* count, const char** names);
ze_result_t get_properties(decltype(&zeModuleGetProperties) next, ze_module_handle_t module,
                           ze_module_properties_t* properties);
ze_result_t get_native_binary(decltype(&zeModuleGetNativeBinary) next, ze_module_handle_t module,
                              std::size_t* size, std::uint8_t* binary);
ze_result_t get_global_pointer(decltype(&zeModuleGetGlobalPointer) next, ze_module_handle_t module,
                               const char* name, std::size_t* size, void** pointer);
ze_result_t get_function_pointer(decltype(&zeModuleGetFunctionPointer) next,
                                 ze_module_handle_t module, const char* name, void** pointer);
ze_result_t dynamic_link(decltype(&zeModuleDynamicLink) next, std::uint32_t count,
                         ze_module_handle_t* modules, ze_module_build_log_handle_t* log);
ze_result_t inspect_linkage(decltype(&zeModuleInspectLinkageExt) next,
                            ze_linkage_inspection_ext_desc_t* descriptor, std::uint32_t count,
                            ze_module_handle_t* modules, ze_module_build_log_handle_t* log);
ze_result_t get_debug_info(decltype(&zetModuleGetDebugInfo) next, zet_module_handle_t module,
                           zet_module_debug_info_format_t format, std::size_t* size,
                           std::uint8_t* info);
ze_result_t translate_handle(decltype(&zelLoaderTranslateHandle) next, zel_handle_type_t type,
                             void* handle, void** drivers_own);
ze_result_t get_module_device(GetModuleDevice next, ze_module_handle_t module,
                              ze_device_handle_t* device);
ze_result_t get_kernel_module(GetKernelModule next, ze_kernel_handle_t kernel,
                              ze_module_handle_t* module);

} // namespace syclcache::level_zero::hook
