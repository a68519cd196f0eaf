#pragma once

#include "os/process.hpp"

// How the programs that a test starts run in a build with sanitizers. In any other build, these
// functions do nothing.
namespace syclcache::test {

bool is_sanitized();

/// Has the sanitizers in a child, and in all its descendants, write where take_sanitizer_reports()
/// looks. That does not depend on ASAN_OPTIONS, so a test may replace that.
os::Environment sanitizer_variables();

/// For a test with a known leak whose suppression would excuse others too.
void allow_leaks(os::Environment& variables);

/// The command with the sanitizers' runtimes first in LD_PRELOAD, so that a program that was built
/// without them can load the hooks. A launcher that is put around the result does not get them.
os::Command with_sanitizer_runtimes(os::Command command);

/// All that children have reported since the last call. If any is left at the end, the test fails.
std::string take_sanitizer_reports();

} // namespace syclcache::test
