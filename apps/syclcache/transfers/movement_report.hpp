#pragma once

#include "cli/verb.hpp"
#include "transfer/remote/address.hpp"
#include "transfer/remote/movement.hpp"

namespace syclcache::cli {

enum class Direction { Push, Pull };

/// What `push` and `pull` say.
ExitStatus report_movement(const Invocation& invocation, Direction direction,
                           const transfer::Address& address, const transfer::Movement& movement);

} // namespace syclcache::cli
