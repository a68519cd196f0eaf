#pragma once

#include "admin/catalog.hpp"

#include <memory>
#include <string>

// DPC++'s persistent cache, `libsycl_cache`, in every layout since 2022.
namespace syclcache::admin {

/// Whether the folder holds something that only DPC++ makes. False if there is no such folder.
/// Throws std::system_error.
bool is_dpcpp_tree(const std::string& root);

/// What in the root, or beside it, makes programs spin or fail. It reads no item and writes
/// nothing. Throws std::runtime_error if it finds nothing and could not look everywhere.
std::vector<Problem> find_dpcpp_hazards(const std::string& root);

/// A root that does not exist is an empty cache. Throws UnusableRoot.
std::unique_ptr<Catalog> open_dpcpp_tree(const std::string& root);

} // namespace syclcache::admin
