#pragma once

#include "admin/catalog.hpp"
#include "config/settings.hpp"

// Where each kind of cache is kept, and how it is recognised.
namespace syclcache::admin {

inline constexpr Layout all_layouts[] = {Layout::Syclcache, Layout::Dpcpp, Layout::Driver};

/// Where programs with these settings and variables keep that cache. Empty if they have no place.
std::string default_root(Layout layout, const Settings& settings, const os::Environment& variables);

/// The size in bytes that they keep it to; 0 is no limit. Throws InvalidValue.
std::uint64_t configured_limit(Layout layout, const Settings& settings,
                               const os::Environment& variables);

/// Whether the folder holds something that only that cache has. One folder can hold several
/// caches, since their names do not clash. Throws UnusableRoot.
bool holds_cache(const std::string& root, Layout layout);

/// A root that does not hold that cache, or does not exist, is an empty one. Throws UnusableRoot.
std::unique_ptr<Catalog> open_catalog(const std::string& root, Layout layout);

} // namespace syclcache::admin
