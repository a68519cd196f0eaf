#pragma once

#include "os/process.hpp"
#include "support/files.hpp"

#include <functional>
#include <iosfwd>

namespace syclcache::os {

/// Lets a test say `INFO(result)` or `CAPTURE(result)`.
std::ostream& operator<<(std::ostream& stream, const ProcessResult& result);

} // namespace syclcache::os

namespace syclcache::test {

using Arguments = std::vector<std::string>;

/// Long enough for anything on a loaded machine: only a hang reaches it.
inline constexpr std::chrono::seconds patience{300};

/// A command that works in the scratch folder and has its HOME, XDG folders and TMPDIR there. It
/// inherits no variable, so the developer's own settings and caches never matter.
os::Command clean_command(const Scratch& scratch, Arguments arguments);

/// The command, started by a program such as `strace` that takes it as its last arguments.
os::Command launched_by(const Arguments& launcher, os::Command command);

/// A launcher: strace with these options. Skips the test if it is not installed.
Arguments strace(const Arguments& options);

/// The command under bubblewrap, seeing this machine's files but for the given mounts. Skips the
/// test where bubblewrap cannot work.
os::Command with_mounts(const Arguments& mounts, os::Command command);

os::ProcessResult run(const os::Command& command);

/// Throws, with all that the command printed, unless the result is exit status 0.
os::ProcessResult expect_success(os::ProcessResult result);
os::ProcessResult run_ok(const os::Command& command);

/// Starts them all, and then waits for them all.
std::vector<os::ProcessResult> run_together(const std::vector<os::Command>& commands);

/// Polls the condition, and throws if patience runs out.
void wait_until(const std::function<bool()>& condition);

/// The path of a program or SPIR-V file from tests/programs. Skips the test if it was not built.
std::string test_program(std::string_view name);

/// Skips the test unless the file, which a Debian package provides, is installed.
void need_installed(const std::string& path);

} // namespace syclcache::test
