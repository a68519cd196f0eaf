#pragma once

#include "admin/catalog.hpp"

#include <memory>
#include <string>

// DPC++'s persistent cache, `libsycl_cache`, in every layout since 2022.
namespace syclcache::admin {

/// Whether the folder holds something that only DPC++ makes. False if there is no such folder.
/// Throws std::system_error.
bool is_dpcpp_tree(const std::string& root);

/// A root that does not exist is an empty cache. Throws UnusableRoot.
std::unique_ptr<Catalog> open_dpcpp_tree(const std::string& root);

} // namespace syclcache::admin
