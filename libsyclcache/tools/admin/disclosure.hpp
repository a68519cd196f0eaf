#pragma once

#include "os/file.hpp"
#include "store/entry.hpp"

// These functions find the entries that would give their source away even when they are shared
// without their recorded inputs. IR is intermediate code, such as SPIR-V.
namespace syclcache::admin {

/// Returns whether the entry's binary or key may hold source or IR that cannot be removed. Throws
/// FormatError or std::system_error.
bool may_hold_ir(const os::File& entry, const EntryHeader& header);

/// Does the same for an entry of the store at `root`. Returns false if the entry is gone or cannot
/// be read, since the attempt to send it will find and report that.
bool may_hold_ir(const std::string& root, const Digest& key);

} // namespace syclcache::admin
