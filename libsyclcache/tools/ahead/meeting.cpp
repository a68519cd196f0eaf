#include "ahead/meeting.hpp"

#include "key/digest.hpp"
#include "key/fields.hpp"
#include "os/file_watch.hpp"
#include "os/machine.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <thread>

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

namespace syclcache {
namespace {

using namespace std::chrono_literals;

sockaddr_un address_of(const std::string& name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  return address;
}

os::File create_socket() {
  return {::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "the pool's socket"};
}

bool is_own_users(const Channel& channel) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return ::getsockopt(channel.descriptor(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         peer.uid == ::geteuid();
}

} // namespace

std::string pool_name(const std::string& helper, const Settings& settings) {
  std::string facts;
  append_field(facts, helper, bytes_of(os::stamp_of(helper).value_or(os::FileStamp{})));
  append_field(facts, "groups", os::read_kernel_file("/proc/self/cgroup"));
  for (const char* kind : {"mnt", "pid", "user"}) {
    append_field(facts, kind, os::namespace_id(kind));
  }
  for (const SettingInfo& setting : settings_table()) {
    append_field(facts, setting.name, setting.print(settings));
  }
  return concat("syclcache-", ::geteuid(), '-', ::getegid(), '-', Digest::of(facts).hex());
}

std::optional<PoolListener> PoolListener::create(const std::string& name) {
  os::File socket = create_socket();
  const sockaddr_un address = address_of(name);
  if (::bind(socket.descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof address) !=
          0 ||
      ::listen(socket.descriptor(), SOMAXCONN) != 0) {
    return std::nullopt;
  }
  return PoolListener(std::move(socket));
}

std::optional<Message> PoolListener::accept(os::Duration limit) const {
  if (!socket_.wait(limit)) {
    return std::nullopt;
  }
  const Channel helper(
      {::accept4(socket_.descriptor(), nullptr, nullptr, SOCK_CLOEXEC), "a helper"});
  if (helper.descriptor() < 0) {
    std::this_thread::sleep_for(limit);
  }
  // A helper that is too slow finds the connection closed, and tries again.
  std::optional<Message> message =
      is_own_users(helper) && helper.wait(20ms) ? helper.receive() : std::nullopt;
  if (message) {
    helper.send({});
  }
  return message;
}

bool send_to_pool(const std::string& name, const Message& message) {
  std::vector<int> descriptors(message.files.size());
  std::ranges::transform(message.files, descriptors.begin(), &os::File::descriptor);
  const Channel pool(create_socket());
  const sockaddr_un address = address_of(name);
  if (::connect(pool.descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof address) !=
          0 ||
      !is_own_users(pool) || !pool.send(message.bytes, descriptors)) {
    return false;
  }
  // A pool that has been stopped finds the message when it goes on.
  return !pool.wait(1s) || pool.receive().has_value();
}

} // namespace syclcache
