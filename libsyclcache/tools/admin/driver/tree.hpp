#pragma once

#include "admin/catalog.hpp"

// The cache of Intel's GPU driver, `neo_compiler_cache`, flat or in two levels.
namespace syclcache::admin {

/// Whether the folder holds an item, or else the driver's own files and no others. False if there
/// is no such folder. Throws std::system_error.
bool is_driver_tree(const std::string& root);

/// For a folder that is_driver_tree(). Throws std::system_error.
std::unique_ptr<Catalog> open_driver_tree(const std::string& root);

} // namespace syclcache::admin
