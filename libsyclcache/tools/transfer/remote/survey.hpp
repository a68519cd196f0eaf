#pragma once

#include "transfer/remote/groups.hpp"
#include "transfer/remote/remote.hpp"

// What a server holds. Names that are not ours are passed over. Failures are RemoteErrors.
namespace syclcache::transfer {

struct RemoteEntry {
  Digest key;
  /// As in RemoteName.
  std::uint64_t size = 0;
  os::Time modified;
};

std::vector<std::string> list_groups(Remote& remote, const GroupChoice& choice);

/// Sorted by key, and each once.
std::vector<RemoteEntry> list_entries(Remote& remote, const std::string& group);

/// A bound on the memory that listings take.
inline constexpr std::size_t max_remote_entries = 2'000'000;

} // namespace syclcache::transfer
