#pragma once

#include <set>
#include <string>

// What binutils say about an executable or a shared library.
namespace syclcache::test {

using Names = std::set<std::string>;

/// As they are in the file: mangled, and with a version if they have one.
Names exported_by(const std::string& file);

/// Leaves out the parts of glibc, whose number depends on its version.
Names needed_beyond_libc(const std::string& file);

} // namespace syclcache::test
