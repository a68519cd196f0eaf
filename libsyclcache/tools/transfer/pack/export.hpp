#pragma once

#include "admin/listing.hpp"
#include "transfer/outgoing.hpp"
#include "transfer/pack/pack_file.hpp"

namespace syclcache::transfer {

struct ExportReport {
  std::uint64_t exported = 0;
  /// Their bytes before compression.
  std::uint64_t size = 0;
  /// Left out, because they were removed or replaced after they had been chosen.
  std::uint64_t vanished = 0;
  /// Left out too. It includes those that cannot be read.
  std::uint64_t damaged = 0;
  /// Left out by Inputs::Drop.
  std::uint64_t withheld = 0;
  std::vector<std::string> errors;
};

/// Writes the entries that the query selects, and commits the sink. Programs may use the store
/// meanwhile. Throws UnusableRoot, Interrupted, or std::runtime_error if there is no whole pack.
ExportReport export_pack(const std::string& root, const admin::Query& query, Inputs inputs,
                         PackSink& sink, const admin::StageWatcher& watcher = {},
                         const WithheldNotice& notice = {});

} // namespace syclcache::transfer
