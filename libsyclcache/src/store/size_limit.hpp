#pragma once

#include "config/settings.hpp"
#include "store/tree.hpp"

#include <cstdint>

// This header decides which size limit applies to a store. The limit is recorded in the store
// itself. Otherwise a nightly job that lacks its user's variables, or one member of a shared cache,
// would shrink the store to a limit that was never meant for it.
//
// Every writer proposes its own `max_size`:
// - A higher proposal raises the limit.
// - A lower one counts only in the user's private store, and only if it comes from a stronger
// source
//   than the recorded limit, or from the same config file.
// - An environment variable may have been set for one run, so it lowers the limit for that run
// only.
// - No proposal changes a limit that `syclcache limit` has fixed.
namespace syclcache {

/// Holds a size limit and where it comes from.
struct SizeLimit {
  /// A size of 0 means no limit.
  std::uint64_t size = 0;
  LimitSource source = LimitSource::Variable;
  /// This digest tells config files apart. It is 0 for the other sources.
  std::uint64_t file = 0;

  bool operator==(const SizeLimit&) const = default;
};

/// Returns the limit that the settings propose, without looking at the store.
SizeLimit proposed_limit(const Settings& settings);

/// Returns the limit of the settings' writable store, which need not exist, and writes nothing. A
/// store that has no recorded limit, and is far larger than `max_size`, keeps the size that it has.
/// Throws std::system_error.
SizeLimit limit_in_force(const Settings& settings);
/// Returns the limit that will be in force once this process has stored an entry. Unlike in
/// limit_in_force(), the default `max_size` may raise it.
SizeLimit limit_for_writing(const Settings& settings);

/// Records the proposal of a process that is about to store an entry, and returns the size to keep
/// to. Returns 0, for no limit, if the record cannot be read.
std::uint64_t adopt_limit(const Tree& tree, SizeLimit proposed);

/// Replaces the recorded limit, whatever it was.
void record_limit(const Tree& tree, SizeLimit limit);

} // namespace syclcache
