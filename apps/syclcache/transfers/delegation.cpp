#include "launch/transfer_program.hpp"

// In `syclcache`, whatever needs a pack or a remote hands over to syclcache-transfer.
namespace syclcache::cli {

bool is_transfer_program() {
  return false;
}

ExitStatus export_action(const Invocation& /*invocation*/) {
  hand_over();
}

ExitStatus import_action(const Invocation& /*invocation*/) {
  hand_over();
}

std::unique_ptr<admin::Catalog> pack_catalog(const std::string& /*path*/) {
  hand_over();
}

ExitStatus push_action(const Invocation& /*invocation*/) {
  hand_over();
}

ExitStatus pull_action(const Invocation& /*invocation*/) {
  hand_over();
}

} // namespace syclcache::cli
