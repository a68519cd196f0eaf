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
};

struct PushResult {
  Movement movement;
  /// Of those sent with Inputs::Drop; see OutgoingEntry.
  std::uint64_t may_hold_ir = 0;
};

/// Sends those of the store's `entries` that the server lacks, each after verifying it. What goes
/// wrong with the server is in the result. Throws UnusableRoot if the trust rules refuse the store.
PushResult push(const std::string& root, std::span<const StoredEntry> entries, Remote& remote,
                const PushOptions& push_options, const MovementOptions& options);

} // namespace syclcache::transfer
