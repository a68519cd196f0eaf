#pragma once

#include "config/settings.hpp"
#include "store/tree.hpp"

#include <cstdint>

// The size limit belongs to the store, and is kept in it. Otherwise a nightly job that lacks its
// user's variables, or one member of a shared cache, would shrink the store to a limit that was
// never meant for it.
//
// Every writer may raise the limit to its own `max_size`. A lower `max_size` counts only in the
// user's private store, and only if it is from a stronger source than the limit on record, or from
// the very same file. A variable may have been set for one run, so it lowers the limit for that run
// only. A fixed limit yields to nobody.
namespace syclcache {

struct SizeLimit {
  /// 0 is no limit.
  std::uint64_t size = 0;
  LimitSource source = LimitSource::Variable;
  /// A digest that tells config files apart. It is 0 for the other sources.
  std::uint64_t file = 0;

  bool operator==(const SizeLimit&) const = default;
};

SizeLimit proposed_limit(const Settings& settings);

/// Returns the limit of the settings' writable store, which need not exist, and writes nothing. A
/// store that has none on record, and is far larger than `max_size`, keeps the size that it has.
/// Throws std::system_error.
SizeLimit limit_in_force(const Settings& settings);
/// The same for a process that is going to store entries, whose default may raise the limit.
SizeLimit limit_for_writing(const Settings& settings);

/// For a process that is about to store an entry: puts its proposal on record, and returns the size
/// to keep to. If the record cannot be read, that is no limit.
std::uint64_t adopt_limit(const Tree& tree, SizeLimit proposed);

/// Replaces the record.
void record_limit(const Tree& tree, SizeLimit limit);

} // namespace syclcache
