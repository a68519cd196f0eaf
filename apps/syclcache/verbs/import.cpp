#include "cli/transfer_actions.hpp"

namespace syclcache::cli {

Verb import_verb() {
  return {.name = "import",
          .summary = "Check and add the entries of a pack; - is standard input",
          .options = {json_option},
          .operands = Operands::One,
          .operand_names = "FILE",
          .examples = {"syclcache import cache.tar.zst",
                       "ssh login syclcache export - | syclcache import --dir /tmp/cache -"},
          .action = import_action};
}

} // namespace syclcache::cli
