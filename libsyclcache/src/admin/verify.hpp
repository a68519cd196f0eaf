#pragma once

#include "key/digest.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace syclcache::admin {

struct BadEntry {
  Digest key;
  std::string problem;
  /// It may well be sound, so a repair leaves it alone.
  bool unreadable = false;
  /// The damaged file is gone.
  bool repaired = false;
};

struct Verification {
  std::uint64_t checked = 0;
  /// Sorted by key.
  std::vector<BadEntry> bad;
  /// Abandoned leases and temporary files, which are not damage.
  std::uint64_t litter = 0;
  std::vector<std::string> errors;
};

/// Checks every byte of every entry. Only with `repair` does it write: it removes damaged entries
/// and litter, and corrects the usage table. Throws UnusableRoot.
Verification verify_cache(const std::string& root, bool repair);

} // namespace syclcache::admin
