#pragma once

#include "admin/findings.hpp"
#include "key/digest.hpp"
#include "os/directory.hpp"
#include "store/tree.hpp"

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

// The names in the driver's cache. Nothing with any other name is ever removed.
//
//   ROOT/config.file                      the total size, and the lock; admin/driver/tree.cpp
//   ROOT/<16 hex>.<kind>                  an item: a device binary, and nothing else
//   ROOT/<hex>/<hex>/<16 hex>.<kind>      the same since 26.05, under its first two digits
//   ROOT/cl_cache.<6 letters or digits>   an item that is being written
//   stats, at each level                  hits and misses; left alone
//
// The kind is cl_cache, l0_cache or ocloc_cache. Drivers before 23.22 have only the flat items.
namespace syclcache::admin::driver {

inline constexpr char total_name[] = "config.file";
inline constexpr char stats_name[] = "stats";

/// Each of these is the name of a folder at both levels.
inline constexpr std::string_view folder_digits = "0123456789abcdef";

bool is_folder_name(std::string_view name);
bool is_temporary_name(std::string_view name);

/// The key of the item with this name in the folder with these digits: none for the root, or two.
/// Nothing if the driver would not have made that name there. A key starts with the item's 16
/// digits, and its last byte says the rest, so no table of paths is needed.
std::optional<Digest> item_key(std::string_view folder, std::string_view name);

std::string item_name(const Digest& key);
/// The digits of its folder.
std::string item_folder(const Digest& key);
std::string item_path(std::string_view root, const Digest& key);

/// Empty for what ocloc has stored.
std::string_view item_api(const Digest& key);

// Walking the driver's cache, without following a link or reading an item.

/// The one with these two digits. Nothing if there is no such folder.
std::optional<os::Directory> open_folder(const os::Directory& root, std::string_view digits);

using ItemVisitor = std::function<void(const os::Directory&, std::span<const StoredEntry>)>;

/// Shows all items with their folders, in batches and in parallel. Returns a message for each
/// folder that could not be read, or whose visit failed.
std::vector<std::string> walk_items(const os::Directory& root, const ItemVisitor& visit);

bool holds_item(const os::Directory& root);

/// Only under the lock, since the driver makes a folder and then moves an item into it.
void remove_empty_folders(const os::Directory& root);

// What can be learnt from an item of the driver's cache, which is a binary with no header.

/// Whether the file starts as something that the driver or ocloc stores.
bool starts_as_item(const os::File& file);

/// Reads it whole and checks its structure. Its access time, by which the driver evicts, stays as
/// it is. Nothing if it has vanished.
std::optional<DescribedEntry> describe_item(const os::Directory& root, const StoredEntry& item);

} // namespace syclcache::admin::driver
