#include "intel/code_settings.hpp"

#include "key/digest.hpp"
#include "os/file.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <system_error>

namespace syclcache {
namespace {

/// The way in which a variable bears on a build.
enum class Effect {
  ChangesCode,
  /// It changes code, but the driver reads it only under NEOReadDebugKeys.
  DebugKey,
  /// A debug key that nobody has examined. It counts only while NEOReadDebugKeys is set, and only
  /// if the driver knows the name.
  UnknownDebugKey,
  /// It asks for dumps or debugging, unless its value switches it off.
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

// The first rule that matches counts. The tests of tests/system/key/audit.cpp trace the real
// drivers, and fail on a variable that is missing here.
constexpr Rule rules[] = {
    {IntelGpu, "IGC_ShaderDump*", NeedsRealBuild},
    {IntelGpu, "IGC_ShaderOverride", NeedsRealBuild},
    {IntelGpu, "IGC_Dump*", NeedsRealBuild},
    {IntelGpu, "ZET_ENABLE_PROGRAM_DEBUGGING", NeedsRealBuild},
    {IntelGpu, "ZET_ENABLE_PROGRAM_INSTRUMENTATION", NeedsRealBuild},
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
    // These choose which devices are seen, and by which library. The key's other fields show that.
    {IntelGpu, "CreateMultiple*", NoEffect},
    {IntelGpu, "EnableLEO", NoEffect},
    {IntelGpu, "ForceDeviceId", NoEffect},
    {IntelGpu, "HardwareInfoOverride", NoEffect},
    {IntelGpu, "ProductFamilyOverride", NoEffect},
    // These say how commands and data reach the device, or its simulator, and what is printed.
    {IntelGpu, "DirectSubmission*", NoEffect},
    {IntelGpu, "EnableDirectSubmission", NoEffect},
    {IntelGpu, "Print*", NoEffect},
    {IntelGpu, "SetCommandStreamReceiver", NoEffect},
    {IntelGpu, "SplitBcs*", NoEffect},
    {IntelGpu, "UseAubStream", NoEffect},
    {IntelGpu, "UseExternalAllocatorForSshAndDsh", NoEffect},

    {IntelCpu, "CL_CONFIG_DUMP_*", NeedsRealBuild},
    {IntelCpu, "CL_CONFIG_USE_NATIVE_DEBUGGER", NeedsRealBuild},
    {IntelCpu, "CL_CONFIG_REPLACE_IR_*", NeedsRealBuild},
    {IntelCpu, "CL_CONFIG_CPU_TBB_NUM_WORKERS", NoEffect},
    {IntelCpu, "CL_CONFIG_TBB_*", NoEffect},
    {IntelCpu, "CL_CONFIG_LOG_FILE", NoEffect},
    {IntelCpu, "CL_CONFIG_*", ChangesCode},
    {IntelCpu, "DISABLE_INFER_AS", ChangesCode},
    {IntelCpu, "NO_OVERRIDE_CLANG_VERSION", ChangesCode},
    {IntelCpu, "OCLBACKEND_PLUGINS", NeedsRealBuild},
    {IntelCpu, "OPENCL_PROGRAM_*", ChangesCode},

    {Pocl, "POCL_LEAVE_KERNEL_COMPILER_TEMP_FILES", NeedsRealBuild},
    {Pocl, "POCL_VECTORIZER_REMARKS", NeedsRealBuild},
    // These name other files and programs to compile with.
    {Pocl, "POCL_BITCODE_FINALIZER", NeedsRealBuild},
    {Pocl, "POCL_BUILDING", NeedsRealBuild},
    {Pocl, "POCL_PATH_*", NeedsRealBuild},
    // These concern PoCL's own cache, its messages, and how kernels are run.
    {Pocl, "POCL_AFFINITY", NoEffect},
    {Pocl, "POCL_CACHE_DIR", NoEffect},
    {Pocl, "POCL_CPU_MAX_CU_COUNT", NoEffect},
    {Pocl, "POCL_DEBUG", NoEffect},
    {Pocl, "POCL_DEVICES", NoEffect},
    {Pocl, "POCL_KERNEL_CACHE", NoEffect},
    {Pocl, "POCL_MAX_COMPUTE_UNITS", NoEffect},
    {Pocl, "POCL_MAX_PTHREAD_COUNT", NoEffect},
    {Pocl, "POCL_MEMORY_LIMIT", NoEffect},
    {Pocl, "POCL_TRACING*", NoEffect},
    {Pocl, "POCL_*", ChangesCode},

    // AMD's driver, and NVIDIA's.
    {Other, "NVCL_*", ChangesCode},
    {Other, "NVVM*", ChangesCode},
    {Other, "AMD_OCL_BUILD_OPTIONS*", ChangesCode},
    {Other, "AMD_OCL_LINK_OPTIONS*", ChangesCode},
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

/// The GPU driver has 750 debug keys, and more in each release. They are words that run together,
/// as in UseBindlessMode, and few other variables are named so.
bool looks_like_debug_key(std::string_view name) {
  const auto is_in = [](char letter, char first, char last) {
    return letter >= first && letter <= last;
  };
  return std::ranges::any_of(name, [&](char letter) { return is_in(letter, 'a', 'z'); }) &&
         is_in(name.front(), 'A', 'Z') && name.find('_') == std::string_view::npos;
}

const Rule* rule_for(DriverFamily family, std::string_view name,
                     std::span<const std::string> extra_names) {
  name = name.substr(name.find(':') + 1);
  const std::string_view bare = without_neo_prefix(name);
  const auto names_it = [&](std::string_view pattern) {
    return matches(pattern, name) || (bare.size() != name.size() && matches(pattern, bare));
  };
  static constexpr Rule users_rule = {Other, "", ChangesCode};
  static constexpr Rule unknown_key = {IntelGpu, "*", UnknownDebugKey};
  const bool is_users = std::ranges::any_of(extra_names, names_it);
  for (const Rule& rule : rules) {
    if ((family == Other || family == rule.family) && names_it(rule.pattern)) {
      return is_users && rule.effect == NoEffect && rule.pattern != read_debug_keys ? &users_rule
                                                                                    : &rule;
    }
  }
  if (is_users) {
    return &users_rule;
  }
  return (family == Other || family == IntelGpu) && looks_like_debug_key(bare) ? &unknown_key
                                                                               : nullptr;
}

constexpr std::string_view cpu_config_name = "cl.cfg";
constexpr char igc_options_path[] = "/tmp/IntelIGC/debugFlags/Options.txt";

void read_config(const std::string& path, std::string_view file_name, os::Environment& variables) {
  for (const std::string& line : split(os::read_file(path, max_config_size).value_or(""), "\n")) {
    if (const std::size_t equals = line.find('='); equals != std::string::npos && line[0] != '#') {
      // Drivers differ in which of two lines with one name wins, so both count.
      std::string& value = variables[concat(file_name, ':', trim(line.substr(0, equals)))];
      value += concat(value.empty() ? "" : "\n", trim(line.substr(equals + 1)));
    }
  }
}

} // namespace

os::Environment read_driver_config(DriverFamily family, std::string_view working_folder) {
  const auto in_working_folder = [working_folder](std::string_view name) {
    return concat(working_folder, working_folder.empty() ? "" : "/", name);
  };
  os::Environment variables;
  if (family == IntelGpu) {
    for (const char* name : {"igdrcl.config", "neo.config"}) {
      read_config(in_working_folder(name), name, variables);
    }
    variables.merge(read_igc_config());
  } else if (family == IntelCpu) {
    read_config(in_working_folder(cpu_config_name), concat("./", cpu_config_name), variables);
  }
  return variables;
}

os::Environment read_igc_config() try {
  // The file can tie its lines to single kernels, so their order counts too.
  const auto text = os::read_file(igc_options_path, max_config_size);
  return text ? os::Environment{{"Options.txt:IGC_Options", Digest::of(*text).hex()}}
              : os::Environment{};
} catch (const std::system_error& error) {
  // Another user's folder in /tmp is closed to the compiler as well.
  if (error.code() != std::errc::permission_denied) {
    throw;
  }
  return {};
}

std::string installed_config_path(DriverFamily family, std::string_view library) {
  return family == IntelCpu ? concat(library.substr(0, library.rfind('/') + 1), cpu_config_name)
                            : "";
}

os::Environment read_installed_config(const std::string& path) {
  os::Environment variables;
  read_config(path, cpu_config_name, variables);
  return variables;
}

std::string reread_config_path(DriverFamily family) {
  return family == IntelCpu ? std::string(cpu_config_name)
                            : (family == IntelGpu ? igc_options_path : "");
}

bool is_drivers_own(std::string_view setting) {
  return setting.substr(0, setting.find(':')) == cpu_config_name;
}

bool is_code_variable(std::string_view name, std::span<const std::string> extra_names) {
  return rule_for(Other, name, extra_names) != nullptr;
}

CodeSettings code_settings(DriverFamily family, const os::Environment& variables,
                           std::span<const std::string> extra_names,
                           const std::function<bool(std::string_view name)>& driver_knows) {
  CodeSettings settings;
  Fields debug_switches;
  bool has_debug_key = false;
  const bool reads_debug_keys = std::ranges::any_of(variables, [](const auto& variable) {
    return variable.first.ends_with(read_debug_keys) && !is_off(variable.second);
  });
  for (const auto& [name, value] : variables) {
    const Rule* rule = rule_for(family, name, extra_names);
    if (rule == nullptr) {
      continue;
    }
    if (rule->effect == ChangesCode || rule->effect == DebugKey ||
        (rule->effect == UnknownDebugKey && reads_debug_keys &&
         (!driver_knows ||
          driver_knows(without_neo_prefix(std::string_view(name).substr(name.find(':') + 1)))))) {
      settings.values.push_back({name, value});
      has_debug_key |= rule->effect != ChangesCode || rule->pattern.empty();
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
