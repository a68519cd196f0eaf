#pragma once

#include "key/code_settings.hpp"
#include "runtime/device_profile.hpp"

#include <string>

namespace syclcache {

/// Notes the variables and the working directory's config files as they are now. Call it as close
/// as possible to the moment when drivers start and read them. Only the first call counts.
void note_driver_start();

/// The same for a caller that comes later, with a copy of `environ` and the folder of that moment.
void note_driver_start(char** variables, std::string_view working_folder);

/// Fills in the device id, the architecture and the `intel_gpu_*` target. Either number may be 0.
void describe_intel_gpu(DeviceIdentity& identity, std::uint32_t ip_version, std::uint32_t pci_id);

/// Adds to a device's identity the build ids and the settings of its driver. `driver_code` is any
/// address in the driver's library.
DeviceProfile complete_profile(DeviceIdentity identity, DriverFamily family,
                               const void* driver_code);

/// If the program has changed a variable that changes code since the driver started, a sentence
/// that says so: there is no telling which value the driver uses. Otherwise empty. Ask before every
/// compile. Once there is a reason it stays, since a driver may keep a value that it has seen.
std::string why_settings_are_unknown(DriverFamily family);

/// In place of that question, before a driver works on a program for which no key is wanted.
void notice_changed_settings() noexcept;

/// What a copy of `environ` from some moment after the start shows. Nothing is remembered.
std::string why_settings_are_unknown(DriverFamily family, char** later_variables);

} // namespace syclcache
