#pragma once

#include "intel/code_settings.hpp"

#include <string>

// Drivers read their settings at various moments: when they start, when a context is made, at the
// first build or at each. The key has the settings of the start. Once a program has shown a driver
// any others, there is no telling which it uses, and nothing more is cached for that driver.
namespace syclcache {

/// Notes the variables and the config files as they are now. Call it as close as possible to the
/// moment when drivers start and read them. Only the first call counts.
void note_driver_start();

/// The same for a caller that comes later, with a copy of `environ` and the folder of that moment.
void note_driver_start(char** variables, std::string_view working_folder);

/// The variables, and the lines of read_driver_config(), at that moment. Throws std::runtime_error
/// if a config file could not be read.
os::Environment settings_at_start(DriverFamily family);

/// Looks at the variables. Call it before each call in which a driver may read them.
void notice_changed_settings() noexcept;

/// The same for the config files that drivers read again, which takes file system calls.
void notice_changed_config_files() noexcept;

/// For the linked library, which sees none of the calls that start a driver and make a context.
/// Notices whether the program has set some variable since the start, and taken that back.
void notice_undone_settings() noexcept;

/// Whether that call has found an environment that the program had changed in other ways. Among
/// such changes, one that was taken back leaves no trace.
bool may_have_unseen_settings();

/// If a change that concerns the driver has been noticed, a sentence that says so. It looks at the
/// variables first. Once there is a reason it stays, since a driver may keep what it has seen.
std::string why_settings_are_unknown(DriverFamily family);

/// What a copy of `environ` from some moment after the start shows. Nothing is remembered.
std::string why_settings_are_unknown(DriverFamily family, char** later_variables);

/// A number for the changes that have been noticed so far. Runs that change alike get the same.
std::size_t settings_history();

} // namespace syclcache
