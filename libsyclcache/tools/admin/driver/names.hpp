#pragma once

#include "key/digest.hpp"

#include <optional>
#include <string>
#include <string_view>

// The names in the driver's cache. Nothing with any other name is ever removed.
//
//   ROOT/config.file                      the total size, and the lock; admin/driver/total.hpp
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

} // namespace syclcache::admin::driver
