#pragma once

#include "admin/catalog.hpp"
#include "config/settings.hpp"

// Where each kind of cache is kept, and how it is recognised.
namespace syclcache::admin {

inline constexpr Layout all_layouts[] = {Layout::Syclcache, Layout::Dpcpp, Layout::Driver};

/// Where programs with these settings and variables keep that cache. Empty if they have no place.
std::string default_root(Layout layout, const Settings& settings, const os::Environment& variables);

/// The size to which a cache is pruned when no rule is given.
struct KnownLimit {
  /// In bytes; 0 is no limit, or none that is known.
  std::uint64_t size = 0;
  /// A sentence for a user who may expect another one.
  std::string note;
};

/// Another program's cache does not record its limit. That is known only from a variable, and only
/// for the user's private cache in the place that the same variables name. Throws InvalidValue and
/// std::system_error.
KnownLimit limit_of(const Catalog& catalog, const Settings& settings,
                    const os::Environment& variables);

bool is_same_folder(const std::string& path, const std::string& other);

/// Whether the folder holds something that only that cache has. One folder can hold several
/// caches, since their names do not clash. Throws UnusableRoot.
bool holds_cache(const std::string& root, Layout layout);

/// A root that does not hold that cache, or does not exist, is an empty one. Throws UnusableRoot.
std::unique_ptr<Catalog> open_catalog(const std::string& root, Layout layout);

} // namespace syclcache::admin
