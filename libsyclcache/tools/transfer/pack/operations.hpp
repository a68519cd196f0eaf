#pragma once

#include "admin/catalog.hpp"
#include "admin/listing.hpp"
#include "transfer/incoming.hpp"
#include "transfer/outgoing.hpp"
#include "transfer/pack/pack_file.hpp"

// These functions export, import and inspect packs, which are files of entries (see format.hpp).
namespace syclcache::transfer {

/// ExportReport counts what an export wrote and what it left out.
struct ExportReport {
  std::uint64_t exported = 0;
  /// The bytes of the exported entries before compression.
  std::uint64_t size = 0;
  /// Entries that were removed or replaced after they had been chosen.
  std::uint64_t vanished = 0;
  /// Entries that are damaged or cannot be read.
  std::uint64_t damaged = 0;
  /// Entries that Inputs::Drop left out.
  std::uint64_t withheld = 0;
  std::vector<std::string> errors;
};

/// Writes the entries that the query selects, and commits the sink. Programs may use the store
/// meanwhile. Throws UnusableRoot, Interrupted, or std::runtime_error if the pack could not be
/// completed.
ExportReport export_pack(const std::string& root, const admin::Query& query, Inputs inputs,
                         PackSink& sink, const admin::StageWatcher& watcher = {},
                         const WithheldNotice& notice = {});

/// ImportReport says what an import stored and what it left out.
struct ImportReport {
  ImportCounts counts;
  /// Entries that counted as present, and were then evicted to make room for later ones.
  std::uint64_t present_and_evicted = 0;
  /// The pack's entries that failed their checks, and were left out.
  std::uint64_t damaged = 0;
  /// A sentence for each member that is no entry.
  std::vector<std::string> passed_over;
  /// Whether the pack was read to its proper end. What came before a failure stays imported.
  bool complete = false;
  std::vector<std::string> errors;
};

/// Adds the entries of the pack at `path`, or of standard input for "-", to the writable store.
/// Throws UnusableRoot, Interrupted, or InvalidValue for a pack that is refused as a whole.
ImportReport import_pack(const Settings& settings, const std::string& path,
                         const admin::StageWatcher& watcher = {});

/// Opens a pack as a cache that cannot be changed. It is read only once, by scan() or by verify(),
/// so it may be standard input ("-"). An entry's time of creation stands in for its last use.
/// Throws InvalidValue.
std::unique_ptr<admin::Catalog> open_pack(const std::string& path);

} // namespace syclcache::transfer
