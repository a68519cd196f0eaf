#pragma once

#include "intel/code_settings.hpp"

#include <string>

// Notices when a program changes the variables and config files that decide a driver's code.
// Drivers read these settings at various moments: when they start, when a context is made, at the
// first build or at each. The key has the settings of the start. Once a program has shown a driver
// any others, there is no telling which it uses, and nothing more is cached for that driver.
namespace syclcache {

/// Notes the variables and the config files as they are now. Call it as close as possible to the
/// moment when drivers start and read them. Only the first call counts.
void note_driver_start();

/// Does the same for a caller that comes later, with a copy of `environ` and the working folder of
/// that moment.
void note_driver_start(char** variables, std::string_view working_folder);

/// Returns the variables, and the lines of read_driver_config(), as they were at the driver's
/// start. Throws std::runtime_error if a config file could not be read.
os::Environment settings_at_start(DriverFamily family);

/// Compares the variables with those of the start. Call it before each call in which a driver may
/// read them.
void notice_changed_settings() noexcept;

/// Does the same for the config files that drivers read again, which takes file system calls.
void notice_changed_config_files() noexcept;

/// Notices whether the program has set some variable since the start, and taken that back. The
/// linked library needs this, since it sees none of the calls that start a driver and make a
/// context.
void notice_undone_settings() noexcept;

/// Returns whether notice_undone_settings() has found that the program changed its environment in
/// any way. Among other changes, one that was taken back leaves no trace.
bool may_have_unseen_settings();

/// Looks at the variables, and returns a message if any change that concerns the driver has been
/// noticed. Once there is a reason it stays, since a driver may keep what it has seen.
std::string why_settings_are_unknown(DriverFamily family);

/// Returns a message if a copy of `environ` from some moment after the start shows such a change.
/// Nothing is remembered.
std::string why_settings_are_unknown(DriverFamily family, char** later_variables);

/// Returns a hash of the changes that have been noticed so far. Runs that make the same changes get
/// the same number.
std::size_t settings_history();

} // namespace syclcache
