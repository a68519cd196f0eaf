#pragma once

#include "config/settings.hpp"
#include "transfer/remote/groups.hpp"
#include "transfer/remote/movement.hpp"
#include "transfer/remote/remote.hpp"

namespace syclcache::transfer {

/// Fetches those entries of the chosen groups that the store lacks, the newest first. It only fills
/// the room that is free: were it to evict, then with a server that holds more than fits, each pull
/// would fetch again what the last one had pushed out.
///
/// What goes wrong with the server is in the result. Throws UnusableRoot.
Movement pull(const Settings& settings, Remote& remote, const GroupChoice& choice,
              const MovementOptions& options);

} // namespace syclcache::transfer
