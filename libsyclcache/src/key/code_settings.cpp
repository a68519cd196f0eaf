#include "key/code_settings.hpp"

#include "os/file.hpp"
#include "os/text.hpp"

#include <algorithm>

namespace syclcache {
namespace {

enum class Effect {
  ChangesCode,
  /// The same, but the driver reads it only under NEOReadDebugKeys.
  DebugKey,
  /// Unless it is switched off.
  NeedsRealBuild,
  /// An exception to a later rule, or a switch that matters only together with others.
  NoEffect,
};

struct Rule {
  DriverFamily family;
  std::string_view pattern;
  Effect effect;
};

using enum DriverFamily;
using enum Effect;

constexpr std::string_view read_debug_keys = "NEOReadDebugKeys";

// The first rule that matches counts. Keys that only choose which device is seen, such as
// ProductFamilyOverride, are absent because the device's own fields cover them.
constexpr Rule rules[] = {
    {IntelGpu, "IGC_ShaderDump*", NeedsRealBuild},
    {IntelGpu, "IGC_ShaderOverride", NeedsRealBuild},
    {IntelGpu, "IGC_Dump*", NeedsRealBuild},
    {IntelGpu, "ZET_ENABLE_PROGRAM_DEBUGGING", NeedsRealBuild},
    {IntelGpu, "RebuildPrecompiledKernels", NeedsRealBuild},
    {IntelGpu, "IGC_*", ChangesCode},
    {IntelGpu, "NEO_FP64_EMULATION", ChangesCode},
    {IntelGpu, "OverrideDefaultFP64Settings", ChangesCode},
    {IntelGpu, "ONEAPI_PVC_SEND_WAR_WA", ChangesCode},
    {IntelGpu, "InjectApiBuildOptions", DebugKey},
    {IntelGpu, "InjectInternalBuildOptions", DebugKey},
    {IntelGpu, "ForceLargeGrfCompilationMode", DebugKey},
    {IntelGpu, "ForceDefaultGrfCompilationMode", DebugKey},
    {IntelGpu, "ForceAutoGrfCompilationMode", DebugKey},
    {IntelGpu, "EnableDivergentBarrierHandling", DebugKey},
    {IntelGpu, "DisableStatelessToStatefulOptimization", DebugKey},
    {IntelGpu, "DisableForceToStateless", DebugKey},
    {IntelGpu, "EnableStatelessToStatefulBufferOffsetOpt", DebugKey},
    {IntelGpu, "UseBindlessMode", DebugKey},
    {IntelGpu, "OverrideL1CachePolicyInSurfaceStateAndStateless", DebugKey},
    {IntelGpu, "ForceAllResourcesUncached", DebugKey},
    {IntelGpu, "OverrideRevision", DebugKey},
    {IntelGpu, "ForceCompatibilityMode", DebugKey},
    {IntelGpu, "IgcLibraryName", DebugKey},
    {IntelGpu, "FinalizerLibraryName", DebugKey},
    {IntelGpu, "FinalizerInputType", DebugKey},
    {IntelGpu, "ForceCompilerUsePlatform", DebugKey},
    {IntelGpu, "UseIgcAsFcl", DebugKey},
    {IntelGpu, read_debug_keys, NoEffect},
    {IntelGpu, "NEO_CACHE_PERSISTENT", NoEffect},

    {IntelCpu, "CL_CONFIG_DUMP_*", NeedsRealBuild},
    {IntelCpu, "CL_CONFIG_USE_NATIVE_DEBUGGER", NeedsRealBuild},
    {IntelCpu, "CL_CONFIG_REPLACE_IR_*", NeedsRealBuild},
    {IntelCpu, "CL_CONFIG_CPU_TBB_NUM_WORKERS", NoEffect},
    {IntelCpu, "CL_CONFIG_TBB_*", NoEffect},
    {IntelCpu, "CL_CONFIG_LOG_FILE", NoEffect},
    {IntelCpu, "CL_CONFIG_*", ChangesCode},

    {Pocl, "POCL_LEAVE_KERNEL_COMPILER_TEMP_FILES", NeedsRealBuild},
    {Pocl, "POCL_VECTORIZER_REMARKS", NeedsRealBuild},
    {Pocl, "POCL_BINARY_SPECIALIZE_WG", ChangesCode},
    {Pocl, "POCL_CUDA_GPU_ARCH", ChangesCode},
    {Pocl, "POCL_EXTRA_BUILD_FLAGS", ChangesCode},
    {Pocl, "POCL_FORCE_PARALLEL_OUTER_LOOP", ChangesCode},
    {Pocl, "POCL_FULL_REPLICATION_THRESHOLD", ChangesCode},
    {Pocl, "POCL_IGNORE_CL_STD", ChangesCode},
    {Pocl, "POCL_KERNELLIB_NAME", ChangesCode},
    {Pocl, "POCL_LLVM_CPU_NAME", ChangesCode},
    {Pocl, "POCL_MAX_WORK_GROUP_SIZE", ChangesCode},
    {Pocl, "POCL_OFFLINE_COMPILE", ChangesCode},
    {Pocl, "POCL_VECTORIZER_*", ChangesCode},
    {Pocl, "POCL_WILOOPS_*", ChangesCode},
    {Pocl, "POCL_WORK_GROUP_*", ChangesCode},

    // AMD's and Mesa's drivers.
    {Other, "AMD_OCL_BUILD_OPTIONS*", ChangesCode},
    {Other, "AMD_OCL_LINK_OPTIONS*", ChangesCode},
    {Other, "CLOVER_EXTRA_*", ChangesCode},
    {Other, "RUSTICL_FEATURES", ChangesCode},
};

constexpr std::size_t max_config_size = std::size_t{1} << 20;

bool matches(std::string_view pattern, std::string_view name) {
  return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                : name == pattern;
}

bool is_off(std::string_view value) {
  const std::string word = to_lower(value);
  return word.empty() || word == "0" || word == "false" || word == "no";
}

/// Intel's GPU driver accepts each of its names with one of these in front.
std::string_view without_neo_prefix(std::string_view name) {
  for (const std::string_view prefix : {"NEO_OCL_", "NEO_L0_", "NEO_"}) {
    if (name.starts_with(prefix)) {
      return name.substr(prefix.size());
    }
  }
  return name;
}

const Rule* rule_for(DriverFamily family, std::string_view name,
                     std::span<const std::string> extra_names) {
  name = name.substr(name.find(':') + 1);
  const std::string_view bare = without_neo_prefix(name);
  const auto names_it = [&](std::string_view pattern) {
    return matches(pattern, name) || (bare.size() != name.size() && matches(pattern, bare));
  };
  for (const Rule& rule : rules) {
    if ((family == Other || family == rule.family) && names_it(rule.pattern)) {
      return &rule;
    }
  }
  static constexpr Rule users_rule = {Other, "", ChangesCode};
  return std::any_of(extra_names.begin(), extra_names.end(), names_it) ? &users_rule : nullptr;
}

constexpr std::string_view cpu_config_name = "cl.cfg";

void read_config(const std::string& path, os::Environment& variables) {
  const std::string file_name = path.substr(path.rfind('/') + 1);
  for (const std::string& line : split(os::read_file(path, max_config_size).value_or(""), "\n")) {
    if (const std::size_t equals = line.find('='); equals != std::string::npos && line[0] != '#') {
      // Drivers differ in which of two lines with one name wins, so both count.
      std::string& value = variables[concat(file_name, ':', trim(line.substr(0, equals)))];
      value += concat(value.empty() ? "" : "\n", trim(line.substr(equals + 1)));
    }
  }
}

} // namespace

os::Environment read_driver_config(DriverFamily family, std::string_view library,
                                   std::string_view working_folder) {
  os::Environment variables;
  if (family == IntelGpu) {
    for (const char* name : {"igdrcl.config", "neo.config"}) {
      read_config(concat(working_folder, working_folder.empty() ? "" : "/", name), variables);
    }
  } else if (family == IntelCpu) {
    read_config(concat(library.substr(0, library.rfind('/') + 1), cpu_config_name), variables);
  }
  return variables;
}

bool is_drivers_own(std::string_view setting) {
  return setting.substr(0, setting.find(':')) == cpu_config_name;
}

bool is_code_variable(std::string_view name, std::span<const std::string> extra_names) {
  return rule_for(Other, name, extra_names) != nullptr;
}

CodeSettings code_settings(DriverFamily family, const os::Environment& variables,
                           std::span<const std::string> extra_names) {
  CodeSettings settings;
  Fields debug_switches;
  bool has_debug_key = false;
  for (const auto& [name, value] : variables) {
    const Rule* rule = rule_for(family, name, extra_names);
    if (rule == nullptr) {
      continue;
    }
    if (rule->effect == ChangesCode || rule->effect == DebugKey) {
      settings.values.push_back({name, value});
      has_debug_key |= rule->effect == DebugKey || rule->pattern.empty();
    } else if (rule->effect == NeedsRealBuild && !is_off(value)) {
      settings.needs_real_build = name;
    } else if (rule->pattern == read_debug_keys) {
      debug_switches.push_back({name, value});
    }
  }
  // Sites set the switch for reasons of their own. It counts only where it has a key to switch on.
  if (has_debug_key) {
    settings.values.insert(settings.values.end(), debug_switches.begin(), debug_switches.end());
  }
  return settings;
}

} // namespace syclcache
