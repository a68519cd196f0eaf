#pragma once

#include "admin/catalog.hpp"
#include "config/settings.hpp"

// These functions know where the cache of each layout is kept, and how to recognise and open it.
namespace syclcache::admin {

inline constexpr Layout all_layouts[] = {Layout::Syclcache, Layout::Dpcpp, Layout::Driver};

/// Returns the folder in which programs with these settings and variables keep that cache. The
/// result is empty if they have none.
std::string default_root(Layout layout, const Settings& settings, const os::Environment& variables);

/// KnownLimit is the size to which a cache is pruned when no rule is given.
struct KnownLimit {
  /// The size is in bytes. 0 means that there is no limit, or that it is not known.
  std::uint64_t size = 0;
  /// The note is a sentence for a user who may expect another limit.
  std::string note;
};

/// Returns the cache's size limit. Another program's cache does not record its limit, which is
/// therefore known only from a variable, and only for the user's private cache in the place that
/// the same variables name. Throws InvalidValue and std::system_error.
KnownLimit limit_of(const Catalog& catalog, const Settings& settings,
                    const os::Environment& variables);

/// Returns whether the paths are equal or lead to the same folder. Throws std::system_error.
bool is_same_folder(const std::string& path, const std::string& other);

/// Returns whether the folder holds something that only a cache of that layout has. One folder can
/// hold several caches, since their names do not clash. Throws UnusableRoot.
bool holds_cache(const std::string& root, Layout layout);

/// Opens the cache of that layout. A root that does not hold one, or does not exist, is an empty
/// cache. Throws UnusableRoot.
std::unique_ptr<Catalog> open_catalog(const std::string& root, Layout layout);

} // namespace syclcache::admin
