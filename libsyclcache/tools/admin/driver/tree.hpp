#pragma once

#include "admin/catalog.hpp"

// These functions open the cache of Intel's GPU driver, `neo_compiler_cache`, whether its items lie
// in the root or in two levels of folders.
namespace syclcache::admin {

/// Returns whether the folder holds an item, or else the driver's own files and no others. Returns
/// false if the folder does not exist. Throws std::system_error.
bool is_driver_tree(const std::string& root);

/// Opens a folder for which is_driver_tree() is true. Throws std::system_error.
std::unique_ptr<Catalog> open_driver_tree(const std::string& root);

} // namespace syclcache::admin
