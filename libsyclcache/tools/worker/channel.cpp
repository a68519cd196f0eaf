#include "worker/channel.hpp"

#include "os/process.hpp"
#include "os/system_calls.hpp"

#include <array>
#include <cstring>

#include <poll.h>
#include <sys/socket.h>

namespace syclcache {
namespace {

constexpr std::size_t max_descriptors = 3;

/// Holds the arguments of sendmsg and recvmsg for one byte and some descriptors.
struct Packet {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(max_descriptors * sizeof(int))> control{};
  msghdr header{.msg_iov = &data,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};
};

} // namespace

std::pair<Channel, Channel> Channel::create() {
  int ends[2] = {};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
    os::throw_errno("create", "a channel");
  }
  return {Channel({ends[0], "a channel"}), Channel({ends[1], "a channel"})};
}

bool Channel::send(std::string_view bytes, std::vector<int> descriptors) const {
  const os::File content = os::create_memory_file("syclcache-message");
  content.write_at(bytes, 0);
  descriptors.push_back(content.descriptor());
  const std::size_t size = std::min(descriptors.size(), max_descriptors) * sizeof(int);
  Packet packet;
  cmsghdr* rights = CMSG_FIRSTHDR(&packet.header);
  *rights = {.cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::memcpy(CMSG_DATA(rights), descriptors.data(), size);
  packet.header.msg_controllen = CMSG_SPACE(size);
  return os::uninterrupted([&] { return ::sendmsg(descriptor(), &packet.header, MSG_NOSIGNAL); }) ==
         1;
}

bool Channel::wait(os::Duration limit) const {
  pollfd socket{.fd = descriptor(), .events = POLLIN};
  return ::poll(&socket, 1,
                static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(limit).count())) > 0;
}

std::optional<Message> Channel::receive() const {
  Packet packet;
  if (os::uninterrupted(
          [&] { return ::recvmsg(descriptor(), &packet.header, MSG_CMSG_CLOEXEC); }) != 1) {
    return std::nullopt;
  }
  const cmsghdr* rights = CMSG_FIRSTHDR(&packet.header);
  Message message;
  for (std::size_t offset = 0; rights != nullptr && CMSG_LEN(offset) < rights->cmsg_len;
       offset += sizeof(int)) {
    int received = -1;
    std::memcpy(&received, CMSG_DATA(rights) + offset, sizeof received);
    message.files.emplace_back(received, "a message");
  }
  if (message.files.empty() || (packet.header.msg_flags & MSG_CTRUNC) != 0) {
    return std::nullopt;
  }
  message.bytes = read_whole(message.files.back());
  message.files.pop_back();
  return message;
}

std::string read_whole(const os::File& file) {
  std::string bytes(file.status().size, '\0');
  file.read_exactly(bytes, 0);
  return bytes;
}

} // namespace syclcache
