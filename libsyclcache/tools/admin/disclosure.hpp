#pragma once

#include "os/file.hpp"
#include "store/entry.hpp"

// Which entries would give their source away even without their recorded inputs.
namespace syclcache::admin {

/// Whether the entry's binary or key may hold source or intermediate code that cannot be removed.
/// Throws FormatError or std::system_error.
bool may_hold_ir(const os::File& entry, const EntryHeader& header);

/// The same for an entry of a store. Returns false if it is gone or cannot be read, which whoever
/// tries to send it will find and report.
bool may_hold_ir(const std::string& root, const Digest& key);

} // namespace syclcache::admin
