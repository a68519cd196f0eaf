#pragma once

#include "os/file.hpp"

#include <string>
#include <string_view>

// Files for the parsers that take no bytes from memory.
namespace syclcache::fuzz {

/// A private folder in TMPDIR, which is removed when the process exits.
const std::string& scratch_folder();

/// Makes or overwrites a file in it, with the folders on the way, and returns its path.
std::string scratch_file(std::string_view name, std::string_view bytes);

/// The same, open for reading.
os::File open_scratch_file(std::string_view name, std::string_view bytes);

} // namespace syclcache::fuzz
