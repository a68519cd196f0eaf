#include "cli/transfer_actions.hpp"

namespace syclcache::cli {

bool is_transfer_program() {
  return true;
}

} // namespace syclcache::cli
