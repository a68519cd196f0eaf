#pragma once

#include "admin/catalog.hpp"
#include "cli/verb.hpp"

#include <string>
#include <vector>

// libarchive and libcurl take 11 ms to load, which `run` must not pay. So packs and remotes are
// left to a second program, syclcache-transfer, which has the same verbs and the same main(). Where
// `syclcache` would need those libraries, it replaces itself with that program: it links
// transfers/delegation.cpp, and syclcache-transfer links the rest of that folder.
namespace syclcache::cli {

/// Returns the path of syclcache-transfer.
std::string transfer_program();

/// Saves the arguments that follow the program's name, for hand_over().
void keep_arguments(std::vector<std::string> arguments);

/// Turns `syclcache` into the transfer program, which starts on the same arguments.
[[noreturn]] void hand_over();

// The functions below differ between the two programs.

/// Returns whether this is syclcache-transfer. If so, `syclcache` has run first, and has given its
/// warnings already.
bool is_transfer_program();

ExitStatus export_action(const Invocation& invocation);
ExitStatus import_action(const Invocation& invocation);

/// Opens a pack as a cache that can only be read. Throws InvalidValue.
std::unique_ptr<admin::Catalog> pack_catalog(const std::string& path);

ExitStatus push_action(const Invocation& invocation);
ExitStatus pull_action(const Invocation& invocation);

} // namespace syclcache::cli
