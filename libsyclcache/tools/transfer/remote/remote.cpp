#include "transfer/remote/remote.hpp"

#include "transfer/remote/folder_remote.hpp"
#include "transfer/remote/s3_remote.hpp"
#include "transfer/remote/web_remote.hpp"

namespace syclcache::transfer {

std::unique_ptr<Remote> open_remote(const Address& address, RemoteUse use,
                                    const os::Environment& environment, const Patience& patience) {
  if (address.scheme == "file") {
    return open_folder_remote(address, use, patience.time_limit);
  }
  return (address.scheme == "s3" ? open_s3_remote : open_web_remote)(address, environment,
                                                                     patience);
}

} // namespace syclcache::transfer
