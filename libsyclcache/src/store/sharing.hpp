#pragma once

#include "os/directory.hpp"

// A file or directory is created private and gets its permissions in a second step, since the umask
// is the host's. In a shared root another member can come in between, and its creator can die
// there.
namespace syclcache {

/// Whether it is still as it was created.
bool awaits_sharing(const os::FileStatus& status);

/// Waits until the name has its permissions or is gone. If that does not happen, it is removed
/// provided that it is empty, so that the caller can create it again.
void await_sharing(const os::Directory& parent, const std::string& name);

} // namespace syclcache
