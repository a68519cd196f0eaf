#pragma once

#include "admin/catalog.hpp"
#include "cli/verb.hpp"

// Whatever needs the transfer layer. In `syclcache` each of these hands over to syclcache-transfer
// (transfers/delegation.cpp), which has the rest of that folder. See launch/transfer_program.hpp.
namespace syclcache::cli {

/// Whether `syclcache` has run before us, and so has given its warnings already.
bool is_transfer_program();

ExitStatus export_action(const Invocation& invocation);
ExitStatus import_action(const Invocation& invocation);

/// Throws InvalidValue.
std::unique_ptr<admin::Catalog> pack_catalog(const std::string& path);

ExitStatus push_action(const Invocation& invocation);
ExitStatus pull_action(const Invocation& invocation);

} // namespace syclcache::cli
