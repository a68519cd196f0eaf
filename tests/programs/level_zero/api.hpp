#pragma once

#include <level_zero/ze_api.h>

// clang-format off
#define FOR_EACH_FUNCTION(DO) \
  DO(zeInit) DO(zeDriverGet) DO(zeDeviceGet) DO(zeDeviceGetSubDevices) DO(zeContextCreate) \
  DO(zeContextDestroy) DO(zeModuleCreate) DO(zeModuleDestroy) DO(zeModuleDynamicLink) \
  DO(zeModuleGetProperties) DO(zeModuleGetKernelNames) DO(zeModuleGetNativeBinary) \
  DO(zeModuleGetGlobalPointer) DO(zeModuleGetFunctionPointer) DO(zeModuleBuildLogGetString) \
  DO(zeModuleBuildLogDestroy) DO(zeKernelCreate) DO(zeKernelGetProperties) DO(zeKernelDestroy)
// clang-format on

/// The functions that the client calls. Each of its executables comes by them in another way.
struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a name
#define DECLARE(name) decltype(&::name) name;
  FOR_EACH_FUNCTION(DECLARE)
#undef DECLARE
};

/// Returns the program's exit status.
int run_client(const Api& ze, int argc, char** argv);
