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
  /// The read-only stores, for a verb that only shows entries.
  admin::Catalogs read_only;

  admin::Catalogs with_read_only() const {
    admin::Catalogs both = catalogs;
    both.insert(both.end(), read_only.begin(), read_only.end());
    return both;
  }
};

} // namespace syclcache::cli
