#pragma once

#include "admin/findings.hpp"
#include "os/directory.hpp"

// What can be learnt from an item of the driver's cache, which is a binary with no header.
namespace syclcache::admin::driver {

/// Whether the file starts as something that the driver or ocloc stores.
bool starts_as_item(const os::File& file);

/// Reads it whole and checks its structure. Its access time, by which the driver evicts, stays as
/// it is. Nothing if it has vanished.
std::optional<DescribedEntry> describe_item(const os::Directory& root, const StoredEntry& item);

} // namespace syclcache::admin::driver
