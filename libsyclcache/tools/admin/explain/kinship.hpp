#pragma once

#include "admin/explain/nearest.hpp"
#include "admin/explain/recorded_text.hpp"

namespace syclcache::admin {

/// Tells an earlier version of a miss's code from other code that only has a kernel of the same
/// name, in a program of the same name. Both names say little: think of `python3` or `a.out`.
class Kinship {
public:
  explicit Kinship(RecordedTexts& texts) : texts_(texts) {}

  /// `earlier` is the miss that made the entry, or null if that is no longer known.
  bool are_related(const Miss& miss, const NearestEntry& entry, const Miss* earlier);

private:
  /// The sorted hashes of the pairs of neighbouring tokens in an entry's source. It is empty if the
  /// source cannot be had.
  const std::vector<std::size_t>& token_pairs_of(const Digest& key);

  RecordedTexts& texts_;
  std::map<Digest, std::vector<std::size_t>> token_pairs_;
};

} // namespace syclcache::admin
