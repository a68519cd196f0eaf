#pragma once

#include "admin/explain/differences.hpp"

namespace syclcache::admin {

struct NearestEntry {
  std::string root;
  Digest key;
  EntrySummary summary;
  std::vector<Difference> differences;
};

/// For each miss, the most similar of the entries that were made before it: one with the same
/// images or, failing that, one of the same program with the same kernel. It reads each entry's
/// header once, and adds what cannot be read to `errors`.
std::vector<std::optional<NearestEntry>> find_nearest(std::span<const Miss> misses,
                                                      std::span<const std::string> roots,
                                                      std::vector<std::string>& errors);

} // namespace syclcache::admin
