#include "intel/quirks.hpp"

#include "key/request.hpp"
#include "os/log.hpp"

#include <fnmatch.h>

namespace syclcache {

constexpr DriverQuirks unknown_driver_quirks{};

constexpr DriverQuirks intel_gpu_quirks{
    .name = "intel-gpu",
    .family = DriverFamily::IntelGpu,
    .compiles_with_igc = true,
    .reports_intel_gpu_ids = true,
    .gains_from_parts = true,
    .builds_on_one_thread = true,
    // Before version 23.22 the cache had no switch, and was on wherever its folder existed.
    .cache_switch = {"NEO_CACHE_PERSISTENT", "0", 26516},
    .needs_salt = true,
    .has_binary_at_hand = true,
    .keeps_kernel_info_in_binary = true,
    .compiles_spirv_at_link = true,
    .lists_kernels_of_first_device = true,
    .forgets_non_uniform_groups = true,
    .needs_binary_for_every_device = true,
    .withholds_size_of_variables = true,
    .refuses_build_after_link = true,
    .compiled_program_overhead = 32 << 10,
    .loaded_program_overhead = 32 << 10,
};

namespace {

/// Mesa reads headers and built-in functions from paths that are fixed when it is built, and each
/// of its back ends has variables of its own. Its own cache knows them.
constexpr DriverQuirks mesa_quirks{
    .name = "mesa", .why_uncacheable = "what decides the code of Mesa's drivers cannot be tracked"};

/// A row of the table: how an OpenCL driver is recognised, and its quirks. The names are patterns
/// for fnmatch.
struct KnownDriver {
  const char* platform = "*";
  const char* vendor = "*";
  bool is_for_gpus_only = false;
  DriverQuirks quirks;
};

/// The first row that matches a device counts.
constexpr KnownDriver known_drivers[] = {
    {.platform = "Intel(R) OpenCL*", .is_for_gpus_only = true, .quirks = intel_gpu_quirks},
    {.platform = "Intel(R) OpenCL*",
     .quirks = {.name = "intel-cpu",
                .family = DriverFamily::IntelCpu,
                .loads_x86_64_images = true,
                .gains_from_parts = true,
                .loads_slowly = true,
                .has_cache = false,
                .has_binary_at_hand = true,
                .compiled_program_overhead = 2 << 20}},
    {.platform = "Portable Computing Language*",
     .quirks = {.name = "pocl",
                .family = DriverFamily::Pocl,
                .cache_switch = {"POCL_KERNEL_CACHE", "0"},
                .compiles_kernels_for_binary = true,
                .normalizes_options = true,
                .aborts_in_build_after_link = true}},
    {.platform = "rusticl", .quirks = mesa_quirks},
    {.platform = "Clover", .quirks = mesa_quirks},
    {.vendor = "NVIDIA*",
     .quirks = {.name = "nvidia",
                .context_size = 530 << 20,
                .cache_switch = {"CUDA_CACHE_DISABLE", "1"}}},
};

} // namespace

const DriverQuirks& opencl_quirks(const std::string& platform, const std::string& vendor,
                                  bool is_gpu) {
  for (const KnownDriver& driver : known_drivers) {
    if (::fnmatch(driver.platform, platform.c_str(), 0) == 0 &&
        ::fnmatch(driver.vendor, vendor.c_str(), 0) == 0 && (is_gpu || !driver.is_for_gpus_only)) {
      return driver.quirks;
    }
  }
  return unknown_driver_quirks;
}

const DriverQuirks& quirks_named(std::string_view name) {
  for (const KnownDriver& driver : known_drivers) {
    if (driver.quirks.name == name) {
      return driver.quirks;
    }
  }
  return unknown_driver_quirks;
}

std::vector<std::string> tokens_for_loading(std::string_view options) {
  std::vector<std::string> tokens = option_tokens(options);
  std::erase(tokens, "-Wno-recompiled-from-ir");
  return tokens;
}

bool compiles_binary_at_creation(std::string_view library) {
  return library.find("libze_intel_gpu") != std::string_view::npos;
}

bool was_recompiled(std::string_view build_log) {
  if (build_log.find("-Wrecompiled-from-ir") == std::string_view::npos) {
    return false;
  }
  log::debug("the driver compiled the SPIR-V inside a binary again");
  return true;
}

} // namespace syclcache
