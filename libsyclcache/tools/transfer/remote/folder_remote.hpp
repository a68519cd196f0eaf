#pragma once

#include "transfer/remote/remote.hpp"

namespace syclcache::transfer {

/// Opens a remote in a folder of this machine, such as a mounted share or a USB disk. Throws
/// InvalidValue if it is missing, is a cache's root, or can be changed by just anybody.
std::unique_ptr<Remote> open_folder_remote(const Address& address, RemoteUse use,
                                           os::Duration time_limit);

} // namespace syclcache::transfer
