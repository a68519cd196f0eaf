#pragma once

#include "admin/catalog.hpp"

namespace syclcache::transfer {

/// A pack as a cache that cannot be changed. It is read once, by scan() or by verify(), so it may
/// be standard input ("-"). An entry's last use is its creation. Throws InvalidValue.
std::unique_ptr<admin::Catalog> open_pack(const std::string& path);

} // namespace syclcache::transfer
