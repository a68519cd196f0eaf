#pragma once

#include "admin/listing.hpp"

// A listing of one store of ours, for those who have no use for the other kinds of cache.
namespace syclcache::admin {

/// Throws UnusableRoot.
Selection select_entries(const std::string& root, const Query& query);

/// Is given descriptions in order, a batch at a time, until it returns false.
using DescriptionTaker = std::function<bool(std::span<const DescribedEntry>)>;

/// Entries that have vanished are left out.
void describe_entries(const std::string& root, std::span<const StoredEntry> entries,
                      const DescriptionTaker& take);

} // namespace syclcache::admin
