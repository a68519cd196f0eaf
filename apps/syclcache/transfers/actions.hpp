#pragma once

#include "cli/verb.hpp"

// Whatever needs the transfer layer. In `syclcache` each of these hands over to syclcache-transfer
// (delegation.cpp), which has the other files of this folder. See launch/transfer_program.hpp.
namespace syclcache::cli {

/// Whether `syclcache` has run before us, and so has given its warnings already.
bool is_transfer_program();

} // namespace syclcache::cli
