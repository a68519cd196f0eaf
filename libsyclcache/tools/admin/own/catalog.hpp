#pragma once

#include "admin/catalog.hpp"
#include "store/trust.hpp"

namespace syclcache::admin {

/// Whether syclcache has written to this root.
bool is_store(const std::string& root);

/// Our own store. A root that does not exist is an empty cache. Throws UnusableRoot.
std::unique_ptr<Catalog> open_store(const std::string& root,
                                    StoreAccess access = StoreAccess::Writable);

} // namespace syclcache::admin
