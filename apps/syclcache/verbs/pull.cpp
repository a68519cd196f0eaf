#include "cli/transfer_actions.hpp"
#include "options/destination_options.hpp"
#include "options/remote_options.hpp"

namespace syclcache::cli {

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
