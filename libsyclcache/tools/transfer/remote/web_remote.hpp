#pragma once

#include "transfer/remote/remote.hpp"

namespace syclcache::transfer {

/// A web server that takes PUT, and lists folders by PROPFIND or by an index.
std::unique_ptr<Remote> open_web_remote(const Address& address, const os::Environment& environment,
                                        const Patience& patience);

} // namespace syclcache::transfer
