#pragma once

#include "os/environment.hpp"
#include "transfer/remote/address.hpp"
#include "transfer/remote/client.hpp"

namespace syclcache::transfer {

/// A file or a folder on a server.
struct RemoteName {
  /// Within its folder. It is the server's word, and must not be trusted.
  std::string_view name;
  /// Where the server does not say, 0 and the start of 1970.
  std::uint64_t size = 0;
  os::Time modified;
};

/// May be shown a name more than once.
using NameVisitor = std::function<void(const RemoteName&)>;

/// Files in folders on a server or a mounted disk. Paths are relative to the remote's URL, and
/// those of folders end with a slash. Any thread may call at any time. Failures are RemoteErrors.
class Remote {
public:
  Remote() = default;
  Remote(const Remote&) = delete;
  Remote& operator=(const Remote&) = delete;
  virtual ~Remote() = default;

  /// A folder that does not exist is empty. It may show names that are not there.
  virtual void list(const std::string& folder, const NameVisitor& visit) = 0;

  /// With its parents, where the server has real folders. It may exist already. Unlike the others,
  /// this must be called while no other thread is at work.
  virtual void create_folder(const std::string& folder) = 0;

  /// False if there is no such file.
  virtual bool get(const std::string& path, const Receiver& receiver) = 0;

  /// Replaces whatever is there.
  virtual void put(const std::string& path, const Body& body) = 0;
};

enum class RemoteUse { Push, Pull };

/// Makes no request yet. Throws InvalidValue.
std::unique_ptr<Remote> open_remote(const Address& address, RemoteUse use,
                                    const os::Environment& environment, const Patience& patience);

} // namespace syclcache::transfer
