#include "precompile/precompile.hpp"

#include "admin/layouts.hpp"
#include "config/units.hpp"
#include "os/file.hpp"
#include "os/log.hpp"
#include "os/text.hpp"
#include "precompile/driver_parity.hpp"
#include "precompile/kernel_choice.hpp"
#include "precompile/parts.hpp"
#include "precompile/recorded/predict.hpp"
#include "store/size_limit.hpp"
#include "worker/capacity.hpp"

#include <algorithm>
#include <iterator>

namespace syclcache {
namespace {

template <class Item>
void append_all(std::vector<Item>& items, std::vector<Item> more) {
  std::ranges::move(more, std::back_inserter(items));
}

/// Returns the cache whose records are read. The cache that is filled may not exist yet, but
/// another one that does not exist is taken for a typing error.
std::string source_root(const PrecompileOptions& options) {
  if (!options.source_dir) {
    return options.settings.dir;
  }
  if (const auto status = os::status_of(*options.source_dir);
      !status || status->kind != os::FileKind::Directory) {
    throw InvalidValue(concat("--source-dir: there is no folder ", *options.source_dir,
                              ". Give the cache that the programs ran with."));
  }
  return os::absolute_path(*options.source_dir);
}

Prediction predict_builds(const PrecompileOptions& options,
                          std::span<const Destination> destinations, KernelChoice& choice,
                          const PrecompileCallbacks& callbacks) {
  Prediction prediction;
  if (!options.inputs.empty()) {
    prediction =
        predict_inputs(options.inputs, options.input_options, destinations, options.environment);
  }
  if (options.from_cache) {
    const std::string root = source_root(options);
    Prediction recorded = predict_recorded(read_records(root, options.environment), destinations,
                                           options.environment);
    if (recorded.builds.empty() && recorded.omissions.empty()) {
      callbacks.on_warning(concat("no builds are recorded in ", root,
                                  ". Run the program once under `syclcache run`."));
    }
    append_all(prediction.builds, std::move(recorded.builds));
    append_all(prediction.omissions, std::move(recorded.omissions));
  }
  if (!options.profiles.empty()) {
    Prediction used = predict_profiles(options.profiles, Cache(options.settings), destinations,
                                       options.environment);
    append_all(prediction.builds, std::move(used.builds));
    append_all(prediction.omissions, std::move(used.omissions));
  }
  choice.narrow(prediction);
  choice.check_all_are_found(prediction.omissions,
                             "'syclcache inspect --all FILE' shows a program's kernels, and "
                             "'syclcache list' those that are recorded.");
  if (options.output_dir) {
    omit_parts(prediction,
               "it is a part, and --output needs the whole image. Name the program's file");
  } else if (!options.settings.parts) {
    omit_parts(prediction, "it is a part, and the setting `parts` is off. Name the program's file");
  }
  if (options.share) {
    keep_share(prediction.builds, *options.share);
  }
  return prediction;
}

std::unique_ptr<const OclocCompiler> make_ocloc_compiler(const PrecompileOptions& options,
                                                         const PrecompileCallbacks& callbacks) {
  const OclocEnvironment environment =
      ocloc_environment(options.environment, options.settings.key_variables);
  Ocloc ocloc(options.ocloc, environment.variables, options.targets);
  ocloc.keep_loaded(options.driver_helper);
  for (const std::string& name : environment.left_out) {
    callbacks.on_warning(
        concat(name, " is ignored: programs that run with it set will not use these entries."));
  }
  return std::make_unique<const OclocCompiler>(std::move(ocloc), environment.settings,
                                               options.for_any_driver);
}

/// Names each job by the first of its kernels that was chosen.
void name_jobs(std::span<CompileJob> jobs, KernelChoice& choice) {
  for (CompileJob& job : jobs) {
    const std::vector<std::string> kernels = kernels_of(job.build());
    const auto chosen =
        std::ranges::find_if(kernels, [&choice](const auto& name) { return choice.picks(name); });
    job.kernel = chosen != kernels.end() ? *chosen : "";
    job.kernel_count = kernels.size();
  }
}

/// Groups the predicted builds into jobs.
void plan(const PrecompileOptions& options, KernelChoice& choice, PrecompileResult& result) {
  Prediction& prediction = result.prediction;
  const Compilers compilers{result.ocloc.get(), result.drivers.get()};
  add_compiles_for_links(prediction.builds);
  const std::size_t omitted = prediction.omissions.size();
  result.jobs = plan_jobs(prediction, compilers, options.inputs);
  // A binary in the output folder must hold all of its image, and a rebuild must replace the whole.
  if (options.settings.parts && !options.output_dir && options.settings.mode != Mode::Rebuild &&
      cut_large_images(prediction.builds, result.jobs, Cache(options.settings),
                       options.parallel_jobs.value_or(usable_cores()), choice)) {
    prediction.omissions.resize(omitted);
    result.jobs = plan_jobs(prediction, compilers, options.inputs);
  }
  name_jobs(result.jobs, choice);
}

/// Estimates the pending jobs, and warns if their entries would push each other out of the cache.
Expense estimate_for(const PrecompileOptions& options, std::span<const CompileJobResult> results,
                     const PrecompileCallbacks& callbacks) {
  const std::size_t cores = usable_cores();
  const Expense estimate =
      estimate_jobs(results, std::min(options.parallel_jobs.value_or(cores), cores));
  try {
    const std::uint64_t limit = estimate.jobs > 1 ? limit_for_writing(options.settings).size : 0;
    if (limit != 0 && estimate.size > limit) {
      callbacks.on_warning(concat("the new entries need about ", format_size(estimate.size),
                                  ", but the cache's limit is ", format_size(limit),
                                  ". Raise it with 'syclcache limit', or build less with --kernel "
                                  "or --used."));
    }
  } catch (const std::runtime_error& error) {
    // A dry run needs no usable cache, and a real one reports each entry that it cannot store.
    log::debug(error.what());
  }
  return estimate;
}

void fill_cache(const PrecompileOptions& options, const PrecompileCallbacks& callbacks,
                PrecompileResult& result) {
  check_cache_is_writable(options.settings);
  const std::optional<OutputFolder> folder(options.output_dir);
  const OutputFolder* output = folder ? &*folder : nullptr;
  Cache cache(options.settings);
  std::vector<CompileJobResult>& results = result.job_results;
  results = look_up_jobs(cache, result.jobs, LookupMode::MarkAsUsed, output);
  result.estimate = estimate_for(options, results, callbacks);
  // The free memory is measured only now, when the inputs have taken their part of it.
  const admin::Capacity capacity =
      options.parallel_jobs
          ? admin::Capacity{*options.parallel_jobs}
          : admin::Capacity{usable_cores(), available_memory().value_or(UINT64_MAX)};
  const bool holds_records =
      options.from_cache && admin::is_same_folder(source_root(options), options.settings.dir);
  callbacks.on_start(results, result.estimate);
  const os::Stopwatch watch;
  try {
    run_jobs(cache, results,
             {.capacity = capacity,
              .timeout = options.timeout,
              .output = output,
              .may_evict = !holds_records,
              .on_result = callbacks.on_result});
  } catch (...) {
    callbacks.on_finish();
    throw;
  }
  callbacks.on_finish();
  result.expense = expense_of_jobs(results, watch.elapsed());
}

} // namespace

std::size_t PrecompileResult::count(EntryState state) const {
  std::size_t total = 0;
  for (const CompileJobResult& result : job_results) {
    total += std::ranges::count(result.entries, state, &EntryResult::state);
  }
  return total;
}

PrecompileResult precompile(const PrecompileOptions& options,
                            const PrecompileCallbacks& callbacks) {
  PrecompileResult result;
  result.destinations = destinations_for(options.targets, options.apis);
  // ocloc is examined as late as possible, so that a bad input is reported first.
  const auto ocloc = [&]() -> const Ocloc& {
    if (!result.ocloc) {
      result.ocloc = make_ocloc_compiler(options, callbacks);
    }
    return result.ocloc->ocloc();
  };
  for (Destination& destination : result.destinations) {
    if (!options.for_any_driver) {
      destination.find_gpu_driver = [&ocloc, api = destination.api, target = destination.target] {
        return gpu_driver_of(
            TargetIdentity{api, std::string(target->name), driver_build_number(ocloc().version())});
      };
    }
  }
  if (options.for_present_devices) {
    auto drivers = std::make_unique<DriverProcess>(options.driver_helper, options.environment);
    drivers->use_digests_of(options.settings.dir);
    result.drivers = std::make_unique<const DriverCompiler>(std::move(drivers), options.apis);
    const DeviceList& present = result.drivers->device_list();
    append_all(result.destinations, destinations_of(present.devices));
    std::ranges::for_each(present.problems, callbacks.on_warning);
  }
  KernelChoice choice(options.kernel_texts);
  result.prediction = predict_builds(options, result.destinations, choice, callbacks);
  if (!options.targets.empty()) {
    ocloc();
  }
  plan(options, choice, result);
  if (options.is_dry_run) {
    result.job_results =
        look_up_jobs(Cache(options.settings), result.jobs, LookupMode::ReadOnly, nullptr);
    result.estimate = estimate_for(options, result.job_results, callbacks);
  } else {
    fill_cache(options, callbacks, result);
  }
  for (const Compiler* compiler :
       std::array<const Compiler*, 2>{result.ocloc.get(), result.drivers.get()}) {
    if (compiler != nullptr) {
      compiler->stop_workers();
    }
  }
  // These functions refer to this call's variables.
  for (Destination& destination : result.destinations) {
    destination.find_gpu_driver = nullptr;
  }
  return result;
}

} // namespace syclcache
