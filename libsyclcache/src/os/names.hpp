#pragma once

#include "os/directory.hpp"

// What stands behind a name, where other people and other hosts work in the same directories.
namespace syclcache::os {

/// Whether the name leads to this file, and no hard link does.
bool is_only_name(const Directory& directory, const std::string& name, const File& file);

/// Makes the kernel ask the file system about a name again, where it may remember a "not found" or
/// a size that another host has changed since. It changes nothing.
void refresh_name(const Directory& directory, const std::string& name) noexcept;

/// Whether a file's owner is a user other than root. To the root of a container, the files of the
/// real root seem to belong to `nobody`, who therefore does not count.
bool is_ordinary_user(uid_t owner);

/// Throws std::system_error if we are root and the path leads through one user's symbolic link to
/// what is not that user's. `reached` is what opening the path has given.
void check_is_not_misled(const std::string& path, const FileStatus& reached);

} // namespace syclcache::os
