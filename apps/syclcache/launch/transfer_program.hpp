#pragma once

#include <string>
#include <vector>

// libarchive and libcurl take 11 ms to load, which `run` must not pay. So there is a second
// program, syclcache-transfer. It has the same verbs and the same main(), and differs only in what
// stands behind cli/transfer_actions.hpp.
namespace syclcache::cli {

/// Its path. For `syclcache` to call.
std::string transfer_program();

/// For hand_over(). They are without the program's name.
void keep_arguments(std::vector<std::string> arguments);

/// Turns `syclcache` into the transfer program, which starts on the same arguments.
[[noreturn]] void hand_over();

} // namespace syclcache::cli
