#pragma once

#include "config/settings.hpp"
#include "worker/channel.hpp"

#include <optional>
#include <string>

// Lets the helpers that programs start find one pool. They meet at an abstract Unix socket, which
// leaves no file behind and vanishes with its owner. Each end checks that the other is the same
// user.
namespace syclcache {

/// Returns a name that is equal for the processes that can share a pool: those of one user with the
/// same helper, settings, control groups and view of the files and processes.
std::string pool_name(const std::string& helper, const Settings& settings);

/// The socket at which a pool waits for programs.
class PoolListener {
public:
  /// Returns nothing if the name is taken, or cannot be.
  static std::optional<PoolListener> create(const std::string& name);

  /// Waits at most so long for a helper, and returns its message after acknowledging it.
  std::optional<Message> accept(os::Duration limit) const;

private:
  explicit PoolListener(os::File socket) : socket_(std::move(socket)) {}

  Channel socket_;
};

/// Sends a message to the pool of that name. Returns false if there is none, or if it has ended
/// without taking the message.
bool send_to_pool(const std::string& name, const Message& message);

} // namespace syclcache
