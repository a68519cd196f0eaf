#include "admin/kinds/places.hpp"
#include "cli/verb.hpp"
#include "options/compiler_options.hpp"
#include "options/destination_options.hpp"
#include "os/interruption.hpp"
#include "output/console.hpp"
#include "output/precompile_report.hpp"
#include "output/progress.hpp"
#include "precompile/capacity.hpp"
#include "precompile/driver_parity.hpp"
#include "precompile/inputs/forecast.hpp"
#include "precompile/native/driver_compiler.hpp"
#include "precompile/ocloc_compiler.hpp"
#include "precompile/recorded/forecast.hpp"
#include "precompile/shard.hpp"

#include <algorithm>
#include <iterator>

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
  if (!invocation.has("--from-cache")) {
    throw InvalidValue("name at least one program, library, folder, SPIR-V module or .cl file to "
                       "precompile, or give --from-cache.");
  }
  for (const std::string_view option : {"--options", "--spec-constant"}) {
    if (invocation.has(option)) {
      throw InvalidValue(concat(option, " is for inputs, since recorded builds have their own. ",
                                "Leave it out, or name an input."));
    }
  }
}

template <class Item>
void append(std::vector<Item>& items, std::vector<Item> more) {
  std::move(more.begin(), more.end(), std::back_inserter(items));
}

/// The cache itself may not exist yet, but another one that does not is a slip of the pen.
std::string source_root(const Invocation& invocation) {
  const auto source = invocation.value("--source-dir");
  if (!source) {
    return invocation.settings().dir;
  }
  if (const auto status = os::status_of(*source);
      !status || status->kind != os::FileKind::Directory) {
    throw InvalidValue(concat("--source-dir: there is no folder ", *source,
                              ". Give the cache that the programs ran with."));
  }
  return os::absolute_path(*source);
}

Forecast make_forecast(const Invocation& invocation, std::span<const Destination> destinations) {
  Forecast forecast;
  if (!invocation.operands.empty()) {
    forecast = forecast_inputs(
        invocation.operands,
        {.options = join(invocation.values("--options"), " "),
         .constants = parse_constant_assignments(invocation.values("--spec-constant"))},
        destinations, invocation.environment);
  }
  if (invocation.has("--from-cache")) {
    const std::string root = source_root(invocation);
    Forecast recorded = forecast_recorded(root, destinations, invocation.environment);
    if (recorded.demands.empty() && recorded.omissions.empty()) {
      print_warning(concat("no builds are recorded in ", root,
                           ". Run the program once under `syclcache run`."));
    }
    append(forecast.demands, std::move(recorded.demands));
    append(forecast.omissions, std::move(recorded.omissions));
  }
  return forecast;
}

OclocCompiler make_ocloc_compiler(const Invocation& invocation, const TargetChoice& targets) {
  const OclocEnvironment environment =
      ocloc_environment(invocation.environment, invocation.settings().key_variables);
  Ocloc ocloc = find_ocloc(invocation, environment.variables, targets.named);
  for (const std::string& name : environment.left_out) {
    print_warning(concat(name, " is ignored: programs that run with it set will not use these "
                               "entries."));
  }
  return {std::move(ocloc), environment.settings, invocation.has("--any-driver")};
}

void compile_pending(const Invocation& invocation, Cache& cache, std::span<JobResult> results,
                     RunOptions options) {
  const auto effort = [](const JobResult& result) {
    return effort_of(result.job->demand().request);
  };
  std::uint64_t count = 0;
  std::uint64_t total_effort = 0;
  for (const JobResult& result : results) {
    count += result.is_pending() ? 1 : 0;
    total_effort += result.is_pending() ? effort(result) : 0;
  }
  Progress progress("compiling", count, total_effort);
  const ResultLines lines =
      progress.is_shown() && terminal_width() ? ResultLines::OnlyFailures : ResultLines::All;
  const auto report = [&](const JobResult& result) {
    if (!invocation.wants_json()) {
      print_job_result(result, lines);
    }
  };
  progress.aside([&] {
    for (const JobResult& result : results) {
      if (!result.is_pending()) {
        report(result);
      }
    }
  });
  options.on_result = [&](const JobResult& result) {
    progress.advance(effort(result));
    if (lines == ResultLines::All || result.has(EntryState::Failed)) {
      progress.aside([&] { report(result); });
    }
  };
  run_jobs(cache, results, options);
}

std::vector<JobResult> fill_cache(const Invocation& invocation, std::span<const Job> jobs,
                                  std::optional<std::size_t> parallel_jobs,
                                  std::optional<os::Duration> timeout) {
  check_cache_is_writable(invocation.settings());
  const std::optional<OutputFolder> folder(invocation.value("--output"));
  const OutputFolder* output = folder ? &*folder : nullptr;
  Cache cache(invocation.settings());
  std::vector<JobResult> results = survey_jobs(cache, jobs, SurveyUse::KeepEntries, output);
  // The memory is looked at only now, when the inputs have taken their part of it.
  const Capacity capacity = parallel_jobs
                                ? Capacity{*parallel_jobs}
                                : Capacity{usable_cores(), available_memory().value_or(UINT64_MAX)};
  const bool holds_records =
      invocation.has("--from-cache") &&
      admin::is_same_folder(source_root(invocation), invocation.settings().dir);
  compile_pending(
      invocation, cache, results,
      {capacity, timeout == os::Duration::zero() ? std::nullopt : timeout, output, !holds_records});
  return results;
}

std::vector<JobResult> rehearse(const Invocation& invocation, std::span<const Job> jobs) {
  std::vector<JobResult> results =
      survey_jobs(Cache(invocation.settings()), jobs, SurveyUse::LookOnly, nullptr);
  if (!invocation.wants_json()) {
    for (const JobResult& result : results) {
      print_job_result(result, ResultLines::All);
    }
  }
  return results;
}

ExitStatus precompile(const Invocation& invocation) {
  const TargetChoice targets = chosen_targets(invocation);
  const std::vector<Api> apis = chosen_apis(invocation);
  const auto timeout = invocation.parsed("--timeout", parse_duration);
  const auto parallel_jobs = invocation.parsed("--jobs", parse_job_count);
  const auto share = invocation.parsed("--shard", parse_share);
  check_usage(invocation, targets);

  defer_signals_for_cleanup();
  std::vector<Destination> destinations = named_destinations(targets.named, apis);
  std::optional<DriverCompiler> drivers;
  if (targets.native) {
    drivers.emplace(find_drivers(invocation), apis);
    append(destinations, destinations_of(drivers->survey().devices));
    for (const std::string& problem : drivers->survey().problems) {
      print_warning(problem);
    }
  }
  Forecast forecast = make_forecast(invocation, destinations);
  if (share) {
    keep_share(forecast.demands, *share);
  }
  const std::optional<OclocCompiler> offline =
      targets.named.empty() ? std::nullopt
                            : std::optional(make_ocloc_compiler(invocation, targets));
  const std::vector<Job> jobs =
      plan_jobs(forecast, {offline ? &*offline : nullptr, drivers ? &*drivers : nullptr},
                invocation.operands);

  const bool is_dry_run = invocation.has("--dry-run");
  const std::vector<JobResult> results = is_dry_run
                                             ? rehearse(invocation, jobs)
                                             : fill_cache(invocation, jobs, parallel_jobs, timeout);
  const PrecompileReport report{.results = results,
                                .omissions = forecast.omissions,
                                .ocloc = offline ? &offline->ocloc() : nullptr,
                                .for_any_driver = invocation.has("--any-driver"),
                                .for_devices = targets.native,
                                .is_dry_run = is_dry_run};
  if (invocation.wants_json()) {
    print_json(report);
  } else {
    print_summary(report);
  }
  return report.count(EntryState::Failed) == 0 ? ExitStatus::Done : ExitStatus::Failed;
}

} // namespace

Verb precompile_verb() {
  return {.name = "precompile",
          .summary = "Fill the cache for Intel GPUs ahead of time, with no GPU",
          .options = {{"--target", "T[,T...]", "The GPUs, such as intel_gpu_pvc, or native"},
                      api_option,
                      {"--from-cache", "", "Build what programs have built before"},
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
                      {"--shard", "I/N", "Do only part I of N, counting from 1"},
                      {"--output", "DIR", "Also write each binary there, with a .prop file"},
                      {"--dry-run", "", "Say what would be compiled, and change nothing"},
                      json_option},
          .operands = Operands::Any,
          .operand_names = "[INPUT...]",
          .examples = {"syclcache precompile --target intel_gpu_bmg_g21 ./llama-server",
                       "syclcache precompile --target native --from-cache",
                       "syclcache precompile --target bmg_g21,lnl_m --options '-DTILE=16' gemm.cl"},
          .action = precompile};
}

} // namespace syclcache::cli
