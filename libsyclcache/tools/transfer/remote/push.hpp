#pragma once

#include "store/tree.hpp"
#include "transfer/outgoing.hpp"
#include "transfer/remote/movement.hpp"
#include "transfer/remote/remote.hpp"

namespace syclcache::transfer {

struct PushOptions {
  Inputs inputs = Inputs::Keep;
  /// Sends also what the server has.
  bool replaces = false;
  WithheldNotice notice;
};

/// Sends those of the store's `entries` that the server lacks, each after verifying it. What goes
/// wrong with the server is in the result. Throws UnusableRoot if the trust rules refuse the store.
Movement push(const std::string& root, std::span<const StoredEntry> entries, Remote& remote,
              const PushOptions& push_options, const MovementOptions& options);

} // namespace syclcache::transfer
