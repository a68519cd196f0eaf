#pragma once

#include "admin/catalog.hpp"

namespace syclcache::cli {

/// The caches that a verb is to work on.
struct CacheChoice {
  /// Without --all, exactly one. With it, ours and those of the others that exist.
  admin::Catalogs catalogs;
  bool all = false;
  /// For each cache that --all could not open.
  std::vector<std::string> errors;
};

} // namespace syclcache::cli
