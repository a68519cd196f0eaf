#pragma once

#include <string>

namespace syclcache::test {

/// Ends the test case as skipped, or as failed where CI=true. The reason says how to get what is
/// missing. Call it outside of any assertion macro.
[[noreturn]] void skip(const std::string& reason);

} // namespace syclcache::test
