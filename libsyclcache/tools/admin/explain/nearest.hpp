#pragma once

#include "admin/explain/differences.hpp"

namespace syclcache::admin {

struct NearestEntry {
  std::string root;
  Digest key;
  EntrySummary summary;
  std::vector<Difference> differences;
  /// See distance_of().
  unsigned distance = 0;
};

/// For each miss, a few entries, the nearest first.
using Candidates = std::vector<std::vector<NearestEntry>>;

/// Finds the most similar of the entries that were made before each miss: those with the same
/// images, and those of a program of the same name with a kernel of the same name. It reads each
/// entry's header once, and adds what cannot be read to `errors`.
Candidates find_nearest(std::span<const Miss> misses, std::span<const std::string> roots,
                        std::vector<std::string>& errors);

/// Does the same among only the entries that these misses have made, whatever the cache's size.
Candidates find_nearest_among_own(std::span<const Miss> misses, const std::string& root);

} // namespace syclcache::admin
