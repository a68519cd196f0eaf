#pragma once

#include "admin/catalog.hpp"
#include "transfer/intake.hpp"

namespace syclcache::transfer {

struct ImportReport {
  IntakeCounts counts;
  /// Those that counted as present, and then had to make room for later ones.
  std::uint64_t present_and_evicted = 0;
  /// The pack's entries that failed their checks, and were left out.
  std::uint64_t damaged = 0;
  /// A sentence for each member that is no entry.
  std::vector<std::string> passed_over;
  /// Whether the pack was read to its proper end. What came before a failure stays imported.
  bool complete = false;
  std::vector<std::string> errors;
};

/// Takes the entries of the pack at `path`, or of standard input for "-", into the writable store.
/// Throws UnusableRoot, Interrupted, or InvalidValue for a pack that is refused as a whole.
ImportReport import_pack(const Settings& settings, const std::string& path,
                         const admin::StageWatcher& watcher = {});

} // namespace syclcache::transfer
