#pragma once

#include "os/clock.hpp"
#include "os/file.hpp"

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace syclcache {

/// What arrives through a channel.
struct Message {
  std::string bytes;
  std::vector<os::File> files;
};

/// One end of a connection between two of our processes. The bytes of a message travel in a file in
/// memory, so neither side can be held up by another that has been stopped.
class Channel {
public:
  /// Takes a connected Unix socket of the type SOCK_SEQPACKET.
  explicit Channel(os::File socket) : socket_(std::move(socket)) {}

  /// Returns the two ends of a new channel. Throws std::system_error.
  static std::pair<Channel, Channel> create();

  int descriptor() const { return socket_.descriptor(); }

  /// Sends the bytes with at most two descriptors. Returns false if the other end is gone. Throws
  /// std::system_error.
  bool send(std::string_view bytes, std::vector<int> descriptors = {}) const;

  /// Returns whether receive() would return at once, after waiting at most so long for that.
  bool wait(os::Duration limit) const;

  /// Waits for a message. Returns nothing if the other end is gone.
  std::optional<Message> receive() const;

private:
  os::File socket_;
};

/// Returns all the bytes of a file that another process has passed on.
std::string read_whole(const os::File& file);

} // namespace syclcache
