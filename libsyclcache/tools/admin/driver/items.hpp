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

// These functions name, find and read the items in the cache of Intel's GPU driver. An item is one
// file that holds a device binary, with no header. They follow no link, and a file is never removed
// unless it has one of these names:
//
//   ROOT/config.file                      the total size of the items, and the lock
//   ROOT/<16 hex>.<kind>                  an item
//   ROOT/<hex>/<hex>/<16 hex>.<kind>      an item since driver 26.05, under its first two digits
//   ROOT/cl_cache.<6 letters or digits>   an item that is being written
//   stats, at each level                  counts of hits and misses, which we leave alone
//
// The kind is cl_cache, l0_cache or ocloc_cache; ocloc is Intel's offline compiler. Drivers before
// 23.22 have only the items in the root.
namespace syclcache::admin::driver {

inline constexpr char total_name[] = "config.file";
inline constexpr char stats_name[] = "stats";

/// Each of these digits is the name of a folder at both levels.
inline constexpr std::string_view folder_digits = "0123456789abcdef";

bool is_folder_name(std::string_view name);
bool is_temporary_name(std::string_view name);

/// Returns the key of the item with this name. `folder` holds the two digits of its folder, or none
/// for the root. Returns nothing if the driver would not have made that name there. A key starts
/// with the item's 16 digits, and its last byte encodes the rest of the path, so no table of paths
/// is needed.
std::optional<Digest> item_key(std::string_view folder, std::string_view name);

std::string item_name(const Digest& key);
/// Returns the two digits of the item's folder, or none for an item in the root.
std::string item_folder(const Digest& key);
std::string item_path(std::string_view root, const Digest& key);

/// Returns the name of the item's API, which is empty for what ocloc has stored.
std::string_view item_api(const Digest& key);

/// Opens the folder with these two digits. Returns nothing if it does not exist.
std::optional<os::Directory> open_folder(const os::Directory& root, std::string_view digits);

using ItemVisitor = std::function<void(const os::Directory&, std::span<const StoredEntry>)>;

/// Passes all items to `visit` with their folders, in batches and in parallel, without reading any.
/// Returns a message for each folder that could not be read, or whose visit failed.
std::vector<std::string> walk_items(const os::Directory& root, const ItemVisitor& visit);

bool holds_item(const os::Directory& root);

/// Removes the folders that hold nothing. The caller must hold the lock, since the driver first
/// makes a folder and then moves an item into it.
void remove_empty_folders(const os::Directory& root);

/// Returns whether the file starts as something that the driver or ocloc stores.
bool starts_as_item(const os::File& file);

/// Reads the whole item and checks its structure. Its access time, by which the driver evicts,
/// stays as it is. Returns nothing if the item has vanished.
std::optional<DescribedEntry> describe_item(const os::Directory& root, const StoredEntry& item);

} // namespace syclcache::admin::driver
