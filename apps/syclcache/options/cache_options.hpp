#pragma once

#include "cli/cache_choice.hpp"
#include "cli/verb.hpp"

// --dir, --layout and --all, for the verbs that work on any kind of cache.
namespace syclcache::cli {

inline constexpr Option all_option{"--all", "", "Also DPC++'s cache and the GPU driver's"};
inline constexpr Option dry_run_option{"--dry-run", "", "Only say how much would be removed"};
inline constexpr Option layout_option{"--layout", "KIND",
                                      "The cache of this kind: syclcache, dpcpp or driver"};

/// What --layout takes.
std::vector<std::string> layout_names();

/// Says on standard error which caches in the folder it passes over. Throws InvalidValue or
/// UnusableRoot.
CacheChoice chosen_caches(const Invocation& invocation);

/// Returns the read-only roots that programs would search, or none if --dir names one cache. It
/// warns of those that cannot be used.
std::vector<std::string> read_only_roots(const Invocation& invocation);
/// Adds their stores, unless --layout asks for another program's cache.
void add_read_only_stores(CacheChoice& choice, const Invocation& invocation);

/// For a verb that knows only our own cache, and would otherwise call another one empty.
void note_other_caches(const Invocation& invocation);

/// For a verb that passes entries on. Throws UnusableRoot for another user's root, which programs
/// refuse, unless the user has vouched for it with --dir or as a read-only root.
void check_root_is_vouched_for(const Invocation& invocation);

} // namespace syclcache::cli
