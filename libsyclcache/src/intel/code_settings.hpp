#pragma once

#include "key/fields.hpp"
#include "os/environment.hpp"

#include <span>
#include <string>
#include <string_view>

namespace syclcache {

/// Whose variables count. For a driver that we do not know, everybody's do.
enum class DriverFamily { IntelGpu, IntelCpu, Pocl, Other };
inline constexpr std::size_t driver_family_count =
    static_cast<std::size_t>(DriverFamily::Other) + 1;

/// The variables and config file lines that change the code that a driver makes. The rest of the
/// environment stays out of the key, because launchers change it on every run.
struct CodeSettings {
  /// In a fixed order. Those from a file have its name in front: "neo.config:UseBindlessMode".
  Fields values;
  /// If not empty, the setting that asks for dumps or debugging, which need a real build.
  std::string needs_real_build;
};

/// The config files that the driver finds from a working folder, as variables named "FILE:NAME".
/// An empty `working_folder` is the present one. Throws std::system_error, as the next two do.
os::Environment read_driver_config(DriverFamily family, std::string_view working_folder = {});

/// The part of that which IGC reads itself, whoever loads it.
os::Environment read_igc_config();

/// The config file that comes with a driver's library. The path is empty if there is none.
std::string installed_config_path(DriverFamily family, std::string_view library);
os::Environment read_installed_config(const std::string& path);

/// The one of read_driver_config()'s files that is read after the driver's start too, if any.
std::string reread_config_path(DriverFamily family);

/// Whether a setting of that name came with the driver, and so is not a program's choice.
bool is_drivers_own(std::string_view setting);

/// Whether code_settings() looks at this variable, for any family.
bool is_code_variable(std::string_view name, std::span<const std::string> extra_names);

/// `variables` is the environment together with read_driver_config(). `extra_names` come from the
/// user; one that ends in '*' is a prefix. `driver_knows` is asked about each name that only looks
/// like a debug key of the GPU driver's. Without it, all of those count.
CodeSettings code_settings(DriverFamily family, const os::Environment& variables,
                           std::span<const std::string> extra_names,
                           const std::function<bool(std::string_view name)>& driver_knows = {});

} // namespace syclcache
