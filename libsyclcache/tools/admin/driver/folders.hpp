#pragma once

#include "os/directory.hpp"
#include "store/tree.hpp"

#include <functional>
#include <span>

// Walking the driver's cache, without following a link or reading an item.
namespace syclcache::admin::driver {

/// The one with these two digits. Nothing if there is no such folder.
std::optional<os::Directory> open_folder(const os::Directory& root, std::string_view digits);

using FolderVisitor = std::function<void(const os::Directory&, std::span<const StoredEntry>)>;

/// Shows all items with their folders, in batches and in parallel. Returns a message for each
/// folder that could not be read, or whose visit failed.
std::vector<std::string> walk_items(const os::Directory& root, const FolderVisitor& visit);

bool holds_item(const os::Directory& root);

/// Only under the lock, since the driver makes a folder and then moves an item into it.
void remove_empty_folders(const os::Directory& root);

} // namespace syclcache::admin::driver
