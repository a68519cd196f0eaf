#include "cli/transfer_actions.hpp"
#include "options/pack_options.hpp"
#include "options/query_options.hpp"

namespace syclcache::cli {

Verb export_verb() {
  return {.name = "export",
          .summary = "Write entries to a pack, a .tar.zst; - is standard output",
          .options = with_query_options({no_inputs_option, json_option}),
          .operands = Operands::One,
          .operand_names = "FILE",
          .examples = {"syclcache export cache.tar.zst",
                       "syclcache export --target pvc --no-inputs pvc.tar.zst",
                       "syclcache export --newer-than 1d - | ssh node syclcache import -"},
          .pending_entries = PendingEntries::Wait,
          .action = export_action};
}

} // namespace syclcache::cli
