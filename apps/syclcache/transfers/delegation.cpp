#include "launch/transfer_program.hpp"
#include "transfers/actions.hpp"

namespace syclcache::cli {

bool is_transfer_program() {
  return false;
}

} // namespace syclcache::cli
