#include "cli/verb.hpp"
#include "output/console.hpp"
#include "output/json_writer.hpp"
#include "output/phrases.hpp"
#include "precompile/driver_parity.hpp"
#include "precompile/interruption.hpp"
#include "precompile/runner.hpp"

#include <algorithm>
#include <cstdio>
#include <system_error>
#include <utility>

#include <sched.h>

namespace syclcache::cli {
namespace {

std::vector<const Target*> chosen_targets(const Invocation& invocation) {
  std::vector<const Target*> targets;
  for (const std::string& word : split(join(invocation.values("--target"), ","), ",")) {
    try {
      const Target* target = &parse_target(trim(word));
      if (std::find(targets.begin(), targets.end(), target) == targets.end()) {
        targets.push_back(target);
      }
    } catch (const std::invalid_argument& error) {
      throw InvalidValue(error.what());
    }
  }
  if (targets.empty()) {
    throw InvalidValue("name the GPU with --target, as in --target intel_gpu_pvc.");
  }
  return targets;
}

std::vector<Api> chosen_apis(const Invocation& invocation) {
  std::vector<Api> apis = {Api::OpenCl, Api::LevelZero};
  const std::vector<std::string> names = invocation.values("--api");
  for (const std::string& name : names) {
    if (std::none_of(apis.begin(), apis.end(), [&](Api api) { return name_of(api) == name; })) {
      throw InvalidValue(concat("--api: '", name, "' is not an API. Use opencl or level_zero."));
    }
  }
  std::erase_if(apis, [&names](Api api) {
    return !names.empty() && std::find(names.begin(), names.end(), name_of(api)) == names.end();
  });
  return apis;
}

std::size_t parse_job_count(std::string_view text) {
  const std::uint64_t count = parse_unsigned(text).value_or(0);
  if (count == 0) {
    throw InvalidValue(concat("'", text, "' is not a whole number of 1 or more."));
  }
  return count;
}

/// A batch system may give a job only some of the machine's.
std::size_t usable_cores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

std::size_t count_in(std::span<const JobResult> results, EntryState state) {
  std::size_t count = 0;
  for (const JobResult& result : results) {
    count += std::count_if(result.entries.begin(), result.entries.end(),
                           [state](const EntryResult& entry) { return entry.state == state; });
  }
  return count;
}

/// One line for the APIs that fared alike.
void print_result(const JobResult& result) {
  std::vector<std::string> apis;
  for (auto entry = result.entries.begin(); entry != result.entries.end(); ++entry) {
    apis.emplace_back(name_of(entry->api));
    const auto next = entry + 1;
    if (next != result.entries.end() && next->state == entry->state &&
        next->failure == entry->failure) {
      continue;
    }
    const std::string subject = concat(result.job->input->name, " for ", result.job->target->name,
                                       " (", join(std::exchange(apis, {}), ", "), ')');
    if (entry->state == EntryState::Failed) {
      print_error(concat(subject, ": ", entry->failure));
      for (const std::string& line : split(result.log, "\n")) {
        print_note("  " + line);
      }
    } else if (entry->state == EntryState::Cached) {
      print(concat("cached    ", printable(subject), '\n'));
    } else {
      print(concat("compiled  ", printable(subject), " in ", format_duration(result.compile_time),
                   '\n'));
    }
  }
  // A log of a run that takes hours should show how far it has come.
  std::fflush(stdout);
}

void print_json(const Ocloc& ocloc, std::span<const JobResult> results) {
  JsonWriter json;
  json.member("ocloc_version", ocloc.version()).member("compiler", ocloc.compiler());
  for (const EntryState state : {EntryState::Compiled, EntryState::Cached, EntryState::Failed}) {
    json.member(name_of(state), count_in(results, state));
  }
  json.key("entries").begin_array();
  for (const JobResult& result : results) {
    for (const EntryResult& entry : result.entries) {
      json.begin_object()
          .member("input", result.job->input->name)
          .member("target", result.job->target->name)
          .member("api", name_of(entry.api))
          .member("key", entry.key.hex())
          .member("state", name_of(entry.state))
          .member_or_null("error", entry.failure)
          .member("log", result.log)
          .end();
    }
  }
  json.finish();
}

Ocloc find_ocloc(const Invocation& invocation, const os::Environment& variables,
                 std::span<const Target* const> targets) {
  try {
    return {invocation.value("--ocloc").value_or("ocloc"), variables, targets};
  } catch (const std::system_error& error) {
    throw InvalidValue(error.what());
  }
}

ExitStatus precompile(const Invocation& invocation) {
  const std::vector<const Target*> targets = chosen_targets(invocation);
  const OclocEnvironment environment =
      ocloc_environment(invocation.environment, invocation.settings().key_variables);
  const auto timeout = invocation.parsed("--timeout", parse_duration);
  const RunOptions options{
      .settings = environment.settings,
      .for_any_driver = invocation.has("--any-driver"),
      .parallel_jobs = invocation.parsed("--jobs", parse_job_count).value_or(usable_cores()),
      .timeout = timeout == os::Duration::zero() ? std::nullopt : timeout,
      .on_result = invocation.wants_json() ? nullptr : print_result};
  if (invocation.operands.empty()) {
    throw InvalidValue("name at least one SPIR-V module or .cl file to precompile.");
  }
  const std::vector<Input> inputs = read_inputs(
      invocation.operands, {chosen_apis(invocation), join(invocation.values("--options"), " "),
                            parse_constant_assignments(invocation.values("--spec-constant"))});

  defer_signals_for_cleanup();
  const Ocloc ocloc = find_ocloc(invocation, environment.variables, targets);
  const std::vector<Job> jobs = plan_jobs(ocloc, inputs, targets);
  check_cache_is_writable(invocation.settings());
  for (const std::string& name : environment.left_out) {
    print_warning(concat(name, " is ignored: programs that run with it set will not use these "
                               "entries."));
  }

  Cache cache(invocation.settings());
  const std::vector<JobResult> results = run_jobs(cache, ocloc, jobs, options);
  const std::size_t failed = count_in(results, EntryState::Failed);
  if (invocation.wants_json()) {
    print_json(ocloc, results);
  } else {
    print(concat(
        entry_count(count_in(results, EntryState::Compiled)), " compiled, ",
        count_in(results, EntryState::Cached), " already cached, ", failed, " failed, for ",
        options.for_any_driver ? "any driver" : "driver " + printable(ocloc.version()), '\n'));
  }
  return failed == 0 ? ExitStatus::Done : ExitStatus::Failed;
}

} // namespace

Verb precompile_verb() {
  return {
      .name = "precompile",
      .summary = "Fill the cache for Intel GPUs ahead of time, with no GPU",
      .options = {{"--target", "T[,T...]", "The GPUs, such as intel_gpu_pvc"},
                  {"--api", "API", "Only for opencl, or only for level_zero"},
                  {.name = "--options",
                   .value_name = "TEXT",
                   .help = "The build options that the program passes",
                   .may_be_empty = true},
                  {"--spec-constant", "ID=VALUE", "A specialization constant that it sets"},
                  {"--any-driver", "", "Serve every driver version, not only ocloc's own"},
                  {"--ocloc", "PATH", "The offline compiler, if not the ocloc on PATH"},
                  {"--jobs", "N", "Compilers to run at once; by default one for each core", "-j"},
                  {"--timeout", "TIME", "Give up on a compilation that takes longer"},
                  json_option},
      .operands = Operands::Any,
      .operand_names = "INPUT...",
      .examples = {"syclcache precompile --target intel_gpu_pvc kernels.spv",
                   "syclcache precompile --target bmg_g21,lnl_m --options '-DTILE=16' gemm.cl"},
      .action = precompile};
}

} // namespace syclcache::cli
