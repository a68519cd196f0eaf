#pragma once

#include "key/fields.hpp"
#include "os/environment.hpp"

#include <functional>
#include <span>
#include <string>
#include <string_view>

// Picks out the environment variables and config file lines that change the code that a driver
// makes, so that they go into the key. IGC is the Intel Graphics Compiler, which the GPU driver
// loads.
namespace syclcache {

/// The kind of driver, which decides whose variables count. For `Other`, those of all drivers do.
enum class DriverFamily { IntelGpu, IntelCpu, Pocl, Other };
inline constexpr std::size_t driver_family_count =
    static_cast<std::size_t>(DriverFamily::Other) + 1;

/// The settings that change a driver's code. The rest of the environment stays out of the key,
/// because launchers change it on every run.
struct CodeSettings {
  /// The settings in a fixed order. One from a file has the file's name in front, as in
  /// "neo.config:UseBindlessMode".
  Fields values;
  /// The setting that asks for dumps or debugging, which a cache hit would not give; or empty.
  std::string needs_real_build;
};

/// Reads the config files that the driver finds from a working folder, and returns their lines as
/// variables named "FILE:NAME". An empty `working_folder` means the current one. Throws
/// std::system_error.
os::Environment read_driver_config(DriverFamily family, std::string_view working_folder = {});

/// Reads only those config files that IGC reads itself, whoever loads it. Throws std::system_error.
os::Environment read_igc_config();

/// Returns the path of the config file that comes with a driver's library, or an empty string.
std::string installed_config_path(DriverFamily family, std::string_view library);
/// Reads the file at an installed_config_path(). Throws std::system_error.
os::Environment read_installed_config(const std::string& path);

/// Returns the path of the config file that the driver also reads after it has started, or an empty
/// string.
std::string reread_config_path(DriverFamily family);

/// Returns whether a setting of this name came with the driver, and so is not a program's choice.
bool is_drivers_own(std::string_view setting);

/// Returns whether code_settings() looks at this variable for any family.
bool is_code_variable(std::string_view name, std::span<const std::string> extra_names);

/// Selects the settings from `variables`, which is the environment together with
/// read_driver_config(). `extra_names` are further variables that the user names; one that ends in
/// '*' is a prefix. `driver_knows` is asked about each name that merely looks like a debug key of
/// the GPU driver. If it is empty, all such names count.
CodeSettings code_settings(DriverFamily family, const os::Environment& variables,
                           std::span<const std::string> extra_names,
                           const std::function<bool(std::string_view name)>& driver_knows = {});

} // namespace syclcache
