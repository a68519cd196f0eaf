#include "cli/transfer_actions.hpp"
#include "options/pack_options.hpp"
#include "options/query_options.hpp"
#include "options/remote_options.hpp"

namespace syclcache::cli {

Verb push_verb() {
  return {.name = "push",
          .summary = "Send entries to an S3 bucket, a web server or a folder",
          .options = with_query_options(
              {no_inputs_option,
               {"--replace", "", "Send also what is there, as to mend a damaged entry"},
               transfer_jobs_option,
               silence_option,
               retries_option,
               time_limit_option,
               {"--dry-run", "", "Say what would be sent, and change nothing"},
               json_option}),
          .operands = Operands::Any,
          .operand_names = "URL [KEY...]",
          .examples = {"syclcache push s3://site-cache/kernels",
                       "syclcache push /mnt/share/kernels",
                       "syclcache push --no-inputs --target pvc https://cache.example.org/kernels",
                       "syclcache push --replace s3://site-cache/kernels 75708a46"},
          .pending_entries = PendingEntries::Wait,
          .action = push_action};
}

} // namespace syclcache::cli
