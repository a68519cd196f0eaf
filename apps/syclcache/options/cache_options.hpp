#pragma once

#include "cli/verb.hpp"
#include "output/reports.hpp"

// These functions turn --dir, --layout and --all into the caches that a verb works on. A verb that
// only reads also accepts a pack, which is a file of exported entries, in the place of a cache.
namespace syclcache::cli {

inline constexpr Option all_option{"--all", "", "Also DPC++'s cache and the GPU driver's"};
inline constexpr Option dry_run_option{"--dry-run", "", "Only say how much would be removed"};
inline constexpr Option layout_option{"--layout", "KIND",
                                      "The cache of this kind: syclcache, dpcpp or driver"};

/// Returns the values that --layout takes.
std::vector<std::string> layout_names();

/// Opens the caches that the options name, and notes on standard error any other cache in the same
/// folder. Throws InvalidValue or UnusableRoot.
CacheChoice chosen_caches(const Invocation& invocation);

/// Returns the read-only roots that programs would search, or none if --dir names one cache. It
/// warns of those that cannot be used.
std::vector<std::string> read_only_roots(const Invocation& invocation);
/// Adds the stores of read_only_roots(), unless --layout asks for another program's cache.
void add_read_only_stores(CacheChoice& choice, const Invocation& invocation);

/// Says so if --dir holds another program's cache. A verb that knows only our own would otherwise
/// seem to call that one empty.
void note_other_caches(const Invocation& invocation);

/// Guards a verb that passes entries on. Throws UnusableRoot for another user's root, which
/// programs refuse, unless the user has vouched for it with --dir or as a read-only root.
void check_root_is_vouched_for(const Invocation& invocation);

inline constexpr Option no_inputs_option{
    "--no-inputs", "", "Leave out source, SPIR-V, logs, and entries that hold them"};

/// Returns the pack that an operand or --dir names, if any. Throws InvalidValue.
std::optional<std::string> named_pack(const Invocation& invocation,
                                      std::span<const std::string> operands = {});

/// Opens the named pack or, if there is none, returns chosen_caches().
CacheChoice chosen_caches_or_pack(const Invocation& invocation,
                                  std::span<const std::string> operands = {});
/// Returns chosen_caches_or_pack(), and adds the read-only stores unless a pack or a folder is
/// named.
CacheChoice caches_to_show(const Invocation& invocation,
                           std::span<const std::string> operands = {});

} // namespace syclcache::cli
