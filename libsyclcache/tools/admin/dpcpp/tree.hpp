#pragma once

#include "admin/catalog.hpp"

#include <memory>
#include <string>

// These functions open DPC++'s persistent cache, `libsycl_cache`, in every form that it has had
// since 2022.
namespace syclcache::admin {

/// Returns whether the folder holds something that only DPC++ makes. Returns false if the folder
/// does not exist. Throws std::system_error.
bool is_dpcpp_tree(const std::string& root);

/// Finds the files in the root, or beside it, that make programs spin or fail. It reads no item and
/// writes nothing. Throws std::runtime_error if it finds none and could not look everywhere.
std::vector<Problem> find_dpcpp_hazards(const std::string& root);

/// Opens the cache as a catalog. A root that does not exist is an empty cache. Throws UnusableRoot.
std::unique_ptr<Catalog> open_dpcpp_tree(const std::string& root);

} // namespace syclcache::admin
