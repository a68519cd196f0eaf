#pragma once

#include <string>

namespace syclcache {

/// Throws UnusableRoot, or std::system_error, for what would keep a program from storing entries in
/// this root. It writes nothing.
void check_writable(const std::string& root);

} // namespace syclcache
