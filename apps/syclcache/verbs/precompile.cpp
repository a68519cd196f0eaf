#include "precompile/precompile.hpp"
#include "cli/verb.hpp"
#include "options/precompile_options.hpp"
#include "os/signals.hpp"
#include "output/console.hpp"
#include "output/precompile_report.hpp"

namespace syclcache::cli {
namespace {

std::size_t parse_job_count(std::string_view text) {
  const std::uint64_t count = parse_unsigned(text).value_or(0);
  if (count == 0) {
    throw InvalidValue(concat("'", text, "' is not a whole number of 1 or more."));
  }
  return count;
}

void check_usage(const Invocation& invocation, const TargetChoice& targets) {
  if (targets.empty()) {
    throw InvalidValue("name the GPU with --target, as in --target intel_gpu_pvc.");
  }
  if (invocation.has("--source-dir") && !invocation.has("--from-cache")) {
    throw InvalidValue("--source-dir says where --from-cache reads. Give that too.");
  }
  if (invocation.has("--any-driver") && targets.named.empty()) {
    throw InvalidValue("what a driver builds serves only that driver. For --any-driver, give "
                       "--target the name that `syclcache devices` shows.");
  }
  if (!invocation.operands.empty()) {
    return;
  }
  if (!invocation.has("--from-cache") && !invocation.has("--used") &&
      !invocation.has("--used-within")) {
    throw InvalidValue("name at least one program, library, folder, SPIR-V module or .cl file to "
                       "precompile, or give --from-cache or --used.");
  }
  for (const std::string_view option : {"--options", "--spec-constant"}) {
    if (invocation.has(option)) {
      throw InvalidValue(concat(option, " is for inputs, since recorded builds have their own. ",
                                "Leave it out, or name an input."));
    }
  }
}

PrecompileOptions parse_precompile_options(const Invocation& invocation) {
  const TargetChoice targets = chosen_targets(invocation);
  const std::vector<Api> apis = chosen_apis(invocation);
  const auto timeout = invocation.parsed("--timeout", parse_duration);
  const auto parallel_jobs = invocation.parsed("--jobs", parse_job_count);
  const auto share = invocation.parsed("--shard", parse_share);
  const auto age = invocation.parsed("--used-within", parse_duration);
  check_usage(invocation, targets);
  return {.settings = invocation.settings(),
          .environment = invocation.environment,
          .targets = targets.named,
          .for_present_devices = targets.native,
          .apis = apis,
          .for_any_driver = invocation.has("--any-driver"),
          .inputs = invocation.operands,
          .input_options = {join(invocation.values("--options"), " "),
                            parse_constant_assignments(invocation.values("--spec-constant"))},
          .from_cache = invocation.has("--from-cache"),
          .source_dir = invocation.value("--source-dir"),
          .profiles = {invocation.values("--used"),
                       age ? std::optional(os::now() - *age) : std::nullopt},
          .kernel_texts = invocation.values(kernel_choice_option.name),
          .share = share,
          .ocloc = chosen_ocloc(invocation),
          .driver_helper = driver_helper_path(),
          .parallel_jobs = parallel_jobs,
          .timeout = timeout == os::Duration::zero() ? std::nullopt : timeout,
          .output_dir = invocation.value("--output"),
          .is_dry_run = invocation.has("--dry-run")};
}

ExitStatus run_precompile(const Invocation& invocation) {
  const PrecompileOptions options = parse_precompile_options(invocation);
  defer_signals_for_cleanup();
  const bool prints_all = invocation.has(long_report_option.name);
  PrecompileProgress progress(!invocation.wants_json(), prints_all);
  const PrecompileResult result = precompile(
      options,
      {.on_warning = print_warning,
       .on_start = [&](auto jobs, const auto& estimate) { progress.start(jobs, estimate); },
       .on_result = [&](const auto& job) { progress.advance(job); },
       .on_finish = [&] { progress.finish(); }});
  if (invocation.wants_json()) {
    print_precompile_json(options, result);
  } else {
    print_precompile_summary(options, result, prints_all);
  }
  return result.count(EntryState::Failed) == 0 ? ExitStatus::Done : ExitStatus::Failed;
}

} // namespace

Verb precompile_verb() {
  return {
      .name = "precompile",
      .summary = "Fill the cache for Intel GPUs ahead of time, with no GPU",
      .options = {{"--target", "T[,T...]", "The GPUs, such as intel_gpu_pvc, or native"},
                  api_option,
                  kernel_choice_option,
                  {"--from-cache", "", "Build what programs have built before"},
                  {"--used", "PROGRAM", "Build just what this program's profile names"},
                  {"--used-within", "TIME", "Do so for every program that has run since then"},
                  {"--source-dir", "DIR", "The cache that has those builds, if not this one"},
                  {.name = "--options",
                   .value_name = "TEXT",
                   .help = "The build options that the program passes",
                   .may_be_empty = true},
                  {"--spec-constant", "ID=VALUE", "A specialization constant that it sets"},
                  {"--any-driver", "", "Serve every driver version, not only ocloc's own"},
                  ocloc_option,
                  {"--jobs", "N", "Compilers at once; by default what cores and memory allow",
                   "-j"},
                  {"--timeout", "TIME", "Give up on a compilation that takes longer"},
                  {"--shard", "I/N", "Do only share I of N, counting from 1"},
                  {"--output", "DIR", "Also write each binary there, with a .prop file"},
                  {"--dry-run", "", "Say what would be compiled and at what cost; change nothing"},
                  long_report_option,
                  json_option},
      .operands = Operands::Any,
      .operand_names = "[INPUT...]",
      .examples = {"syclcache precompile --target intel_gpu_bmg_g21 ./llama-server",
                   "syclcache precompile --target pvc --kernel kmeans libonedal_dpc.so",
                   "syclcache precompile --target native --from-cache",
                   "syclcache precompile --target intel_gpu_pvc --used ./solver",
                   "syclcache precompile --target bmg_g21,lnl_m --options '-DTILE=16' gemm.cl"},
      .action = run_precompile};
}

} // namespace syclcache::cli
