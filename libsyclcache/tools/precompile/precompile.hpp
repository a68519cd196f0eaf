#pragma once

#include "config/settings.hpp"
#include "os/environment.hpp"
#include "precompile/driver_compiler.hpp"
#include "precompile/inputs.hpp"
#include "precompile/ocloc.hpp"
#include "precompile/recorded/profile.hpp"
#include "precompile/runner.hpp"

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

// This is the entry point of precompiling, which fills the cache before programs run. It has three
// steps:
//
//   1. Predict the builds that programs will ask for, from their files (inputs.hpp) or from the
//      builds that a cache has recorded (recorded/predict.hpp, recorded/profile.hpp). Keep those
//      with the kernels that the user wants (kernel_choice.hpp).
//   2. Group those builds into jobs of one compilation each (jobs.hpp), and cut large images into
//      several (parts.hpp).
//   3. Run the jobs whose entries are not cached yet (runner.hpp). Named targets are compiled by
//      ocloc, Intel's offline compiler, and this machine's devices by their drivers.
namespace syclcache {

/// PrecompileOptions says what to compile, for which devices, and how.
struct PrecompileOptions {
  /// These settings name the cache that is filled.
  Settings settings;
  /// The programs are expected to run in this environment. The compilers run in it too.
  os::Environment environment;

  /// ocloc compiles for these GPUs, which need not be present.
  std::vector<const Target*> targets;
  /// If true, the drivers also compile for each of this machine's devices.
  bool for_present_devices = false;
  std::vector<Api> apis;
  /// If true, ocloc's entries serve every version of the driver, and not only ocloc's own.
  bool for_any_driver = false;

  /// These are paths of files and folders, as predict_inputs() takes them.
  std::vector<std::string> inputs;
  InputOptions input_options;
  /// If true, the builds that a cache has recorded are compiled too.
  bool from_cache = false;
  /// The records are read from this folder if it is set, and otherwise from the cache itself.
  std::optional<std::string> source_dir;
  /// The builds that these profiles name are compiled too.
  ProfileChoice profiles;
  /// If there are any, only the kernels whose names mention one of these texts are compiled.
  std::vector<std::string> kernel_texts;
  /// If it is set, only this share of the work is done.
  std::optional<WorkShare> share;

  /// This is ocloc's path, or a name to look for on PATH. Only `targets` need it.
  std::string ocloc;
  /// This is the path of syclcache-driver-helper, which is what workers run.
  std::string driver_helper;
  /// At most this many compilers run at once. By default, the cores and the memory decide.
  std::optional<std::size_t> parallel_jobs;
  /// A compilation that takes longer than this is stopped, and fails.
  std::optional<os::Duration> timeout;
  /// If it is set, each binary is also written to this folder. See OutputFolder.
  std::optional<std::string> output_dir;
  /// A dry run finds out which entries are missing, and neither compiles nor writes anything.
  bool is_dry_run = false;
};

/// precompile() reports through these functions as it goes, from one thread at a time. All of them
/// must be set. A dry run calls only `on_warning`.
struct PrecompileCallbacks {
  std::function<void(const std::string& message)> on_warning;
  /// Receives all jobs once, before the first compiler starts. Those with work to do are pending,
  /// and the estimate is for them.
  std::function<void(std::span<const CompileJobResult>, const Expense& estimate)> on_start;
  /// Receives each pending job when it has ended.
  std::function<void(const CompileJobResult&)> on_result;
  /// Follows `on_start` when no job runs any more. It does so after a signal too, before that ends
  /// the process.
  std::function<void()> on_finish;
};

/// PrecompileResult tells what happened to each job and what was left out. Its members point into
/// each other, so it can be moved but not copied.
struct PrecompileResult {
  /// This is null if no target was named.
  std::unique_ptr<const OclocCompiler> ocloc;
  /// This is null unless the devices that are present were asked for.
  std::unique_ptr<const DriverCompiler> drivers;
  std::vector<Destination> destinations;
  Prediction prediction;
  std::vector<CompileJob> jobs;
  /// There is one result for each job, in the same order.
  std::vector<CompileJobResult> job_results;
  /// This is what the jobs that were pending were expected to take.
  Expense estimate;
  /// This is what they took, and is empty after a dry run.
  std::optional<Expense> expense;

  /// Returns how many entries are in this state.
  std::size_t count(EntryState state) const;
};

/// Fills the cache. A compilation that fails is reported in the result, and does not stop the
/// others. Throws InvalidValue or UnusableRoot, before anything is compiled, if an input, a
/// compiler or a cache is unusable. Call defer_signals_for_cleanup() first, so that a signal leaves
/// no child process or temporary folder behind; it then arrives as the exception Interrupted.
PrecompileResult precompile(const PrecompileOptions& options, const PrecompileCallbacks& callbacks);

} // namespace syclcache
