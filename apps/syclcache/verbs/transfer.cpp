#include "launch/transfer_program.hpp"
#include "options/cache_options.hpp"
#include "options/common_options.hpp"
#include "options/precompile_options.hpp"

// `export`, `import`, `push` and `pull` are only described here. Their actions are in transfers/.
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

Verb pull_verb() {
  return {.name = "pull",
          .summary = "Fetch entries from an S3 bucket, a web server or a folder",
          .options = {{"--target", "T[,T...]", "Only for these GPUs, or native for this machine"},
                      api_option,
                      transfer_jobs_option,
                      silence_option,
                      retries_option,
                      time_limit_option,
                      {"--dry-run", "", "Say what would be fetched, and change nothing"},
                      json_option},
          // The common check would quote a surplus operand, and a URL may hold a password.
          .operands = Operands::Any,
          .operand_names = "URL",
          .examples = {"syclcache pull s3://site-cache/kernels",
                       "syclcache pull /mnt/share/kernels",
                       "syclcache pull --target native https://cache.example.org/kernels"},
          .action = pull_action};
}

} // namespace syclcache::cli
