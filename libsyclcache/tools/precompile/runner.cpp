#include "precompile/runner.hpp"

#include "cache/write_back.hpp"
#include "config/units.hpp"
#include "os/directory.hpp"
#include "os/signals.hpp"
#include "os/system_calls.hpp"
#include "os/text.hpp"
#include "store/layout.hpp"
#include "store/lease.hpp"
#include "store/tree.hpp"
#include "store/trust.hpp"
#include "worker/capacity.hpp"

#include <algorithm>
#include <functional>
#include <mutex>
#include <set>
#include <system_error>

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

namespace syclcache {
namespace {

/// Returns the input's file name, cut to what any file system and shell takes, followed by the
/// start of the key.
std::string stem_for(const PlannedEntry& planned) {
  constexpr std::size_t max_name_size = 100;
  const std::string& name = planned.build->name;
  std::string stem = name.substr(name.rfind('/') + 1, max_name_size);
  const auto is_plain = [](char next) {
    return (next >= 'a' && next <= 'z') || (next >= 'A' && next <= 'Z') ||
           (next >= '0' && next <= '9');
  };
  std::replace_if(stem.begin(), stem.end(), std::not_fn(is_plain), '_');
  return concat(stem, '-', planned.candidate.key.digest().short_hex());
}

/// Returns DPC++'s name for the device, or "" if it has none.
std::string_view compile_target_of(const Destination& destination) {
  if (destination.target != nullptr) {
    return destination.target->name;
  }
  return destination.device.is_intel_cpu_runtime ? cpu_target_spec : std::string_view();
}

PropertySets properties_of_binary(const PredictedBuild& build) {
  PropertySets sets = build.properties;
  // What it imported has been linked in.
  std::erase_if(sets, [](const property_set& set) { return set.name == "SYCL/imported symbols"; });

  const std::string requirements = "SYCL/device requirements";
  auto set = std::find_if(sets.begin(), sets.end(),
                          [&](const property_set& other) { return other.name == requirements; });
  std::vector<property>& needs =
      (set != sets.end() ? *set : sets.emplace_back(property_set{requirements})).properties;
  std::erase_if(needs, [](const property& need) { return need.name == "compile_target"; });
  if (const std::string_view target = compile_target_of(*build.destination); !target.empty()) {
    needs.push_back({"compile_target", std::string(target)});
  }
  return sets;
}

void replace_file(const os::Directory& folder, const std::string& name, std::string_view bytes) {
  os::AtomicFile replacement(folder, name);
  replacement.file().write_at(bytes, 0);
  replacement.commit();
}

bool has_low_priority() {
  return ::sched_getscheduler(0) == SCHED_IDLE || ::getpriority(PRIO_PROCESS, 0) > 0;
}

/// JobBuilder serves each of a job's entries in turn, from one compilation.
class JobBuilder : public Builder {
public:
  JobBuilder(const CompileJob& job, std::optional<os::Duration> timeout)
      : job_(job), control_{timeout} {}

  bool load(Entry entry) override {
    found_ = std::move(entry);
    return true;
  }

  void work_under(Lease& lease) override {
    // A program waits only for an entry under its device's own key.
    if (job_.build().destination->device_index && has_low_priority()) {
      lease.note_worker(0);
      control_.on_start = [&lease](pid_t worker) { lease.note_worker(worker); };
    }
  }

  bool build(std::string_view /*salt*/) override {
    guard_.emplace();
    if (!output_) {
      output_ = job_.compiler->compile(job_.build(), control_);
    }
    control_.on_start = nullptr;
    return output_->failure.empty();
  }

  BuildProduct read_back() override {
    return {Buffer(output_->binary), output_->kernels, output_->log, output_->answers};
  }

  void amend(EntryDetails& details) const override {
    amend_details(details, job_.build(), output_->net_time);
  }

  /// Lets a signal end the process again. From a build until this call, a signal waits, so that the
  /// cache can give up its lease on the entry.
  void allow_exit() { guard_.reset(); }

  /// Returns the cached binary. Call it only after a hit.
  std::string_view found_binary() const { return found_->binary; }
  const std::optional<CompilerOutput>& output() const { return output_; }

private:
  const CompileJob& job_;
  JobControl control_;
  std::optional<Entry> found_;
  std::optional<CompilerOutput> output_;
  std::optional<CleanupGuard> guard_;
};

void record_failure(EntryResult& entry, std::string failure) {
  entry.state = EntryState::Failed;
  entry.failure = std::move(failure);
}

void record_success(EntryResult& entry, EntryState state, std::string_view binary,
                    const OutputFolder* output) {
  entry.state = state;
  try {
    entry.output = output != nullptr ? output->write(*entry.planned, binary) : "";
  } catch (const std::runtime_error& error) {
    record_failure(entry, concat("it is cached, but not in the output folder: ", error.what()));
  }
}

void record_outcome(EntryResult& entry, const BuildResult& result, const JobBuilder& builder,
                    const OutputFolder* output) {
  if (result.outcome == Outcome::Hit) {
    record_success(entry, EntryState::Cached, builder.found_binary(), output);
  } else if (result.stored) {
    record_success(entry, EntryState::Compiled, builder.output()->binary, output);
  } else if (result.outcome == Outcome::BuildFailed) {
    record_failure(entry, builder.output()->failure);
  } else {
    record_failure(entry,
                   concat(result.succeeded() ? "compiled, but not stored: " : "", result.reason));
  }
}

/// Makes the job's pending entries. Throws only Interrupted.
void run_job(Cache& cache, CompileJobResult& result, const RunOptions& options,
             std::atomic<bool>& is_full) {
  JobBuilder builder(*result.job, options.timeout);
  for (EntryResult& entry : result.entries) {
    if (entry.state != EntryState::Pending) {
      continue;
    }
    if (is_full) {
      record_failure(entry, concat("not compiled: ", no_room_reason));
      continue;
    }
    try {
      const PlannedEntry& planned = *entry.planned;
      const BuildResult outcome =
          cache.build_ahead(planned.build->request, planned.candidate, builder, options.may_evict);
      if (outcome.reason == no_room_reason) {
        is_full = true;
      }
      record_outcome(entry, outcome, builder, options.output);
      if (outcome.stored) {
        const auto file =
            os::status_of(entry_path(cache.settings().dir, planned.candidate.key.digest()));
        entry.size = file ? disk_size(file->size) : 0;
      }
    } catch (const std::exception& error) {
      record_failure(entry, error.what());
    }
    builder.allow_exit();
    throw_if_interrupted();
  }
  if (builder.output()) {
    result.compile_time = builder.compilation()->time;
    result.processor_time = builder.output()->net_time;
    result.log = builder.output()->log;
  }
}

} // namespace

void amend_details(EntryDetails& details, const PredictedBuild& build, os::Duration net_time) {
  // A worker beside others takes up to half as much processor time again as a program does.
  details.build_time =
      build.recorded_time ? std::min(net_time, *build.recorded_time) : net_time * 2 / 3;
  if (!build.program.empty()) {
    details.program = build.program;
  }
}

OutputFolder::OutputFolder(std::string path) : path_(std::move(path)) {
  try {
    os::Directory::open_or_create(path_, 0777);
    if (::access(path_.c_str(), W_OK) != 0) {
      os::throw_errno("write to", path_);
    }
  } catch (const std::system_error& error) {
    throw InvalidValue(concat(error.what(), ". Give --output a folder that you can write to."));
  }
}

std::string OutputFolder::write(const PlannedEntry& planned, std::string_view binary) const {
  const PredictedBuild& build = *planned.build;
  if (build.request.operation == Operation::Compile) {
    return {};
  }
  const std::string_view target = compile_target_of(*build.destination);
  const os::Directory folder = os::Directory::open_or_create(
      concat(path_, '/', target.empty() ? "native" : target, '/', name_of(build.destination->api)),
      0777);
  const std::string stem = stem_for(planned);
  replace_file(folder, stem + ".prop", write_property_text(properties_of_binary(build)));
  replace_file(folder, stem + ".bin", binary);
  return folder.path_of(stem + ".bin");
}

std::string_view name_of(EntryState state) {
  constexpr std::string_view names[] = {"compiled", "cached", "failed", "pending"};
  return names[static_cast<std::size_t>(state)];
}

bool CompileJobResult::has(EntryState state) const {
  return std::any_of(entries.begin(), entries.end(),
                     [state](const EntryResult& entry) { return entry.state == state; });
}

Expense estimate_jobs(std::span<const CompileJobResult> results, std::size_t at_once) {
  Expense sum;
  os::Duration longest{};
  for (const CompileJobResult& result : results) {
    if (result.is_pending()) {
      const PredictedBuild& build = result.job->build();
      ++sum.jobs;
      sum.processor_time += time_to_compile(build);
      longest = std::max(longest, time_to_compile(build));
      std::set<Digest> keys;
      for (const EntryResult& entry : result.entries) {
        if (entry.state == EntryState::Pending) {
          keys.insert(entry.planned->candidate.key.digest());
        }
      }
      sum.size += size_of_entry(build) * keys.size();
    }
  }
  sum.time = std::max(longest, sum.processor_time / static_cast<std::int64_t>(at_once));
  return sum;
}

Expense expense_of_jobs(std::span<const CompileJobResult> results, os::Duration time) {
  Expense sum{.time = time};
  for (const CompileJobResult& result : results) {
    sum.jobs += result.compile_time > os::Duration::zero() ? 1 : 0;
    sum.processor_time += result.processor_time;
    for (const EntryResult& entry : result.entries) {
      sum.size += entry.size;
    }
  }
  return sum;
}

std::vector<CompileJobResult> look_up_jobs(const Cache& cache, std::span<const CompileJob> jobs,
                                           LookupMode use, const OutputFolder* output) {
  std::vector<CompileJobResult> results;
  results.reserve(jobs.size());
  for (const CompileJob& job : jobs) {
    CompileJobResult& result = results.emplace_back(CompileJobResult{&job});
    for (const PlannedEntry& planned : job.entries) {
      EntryResult& entry = result.entries.emplace_back(EntryResult{&planned});
      if (const auto found = cache.look_ahead(planned.candidate, use == LookupMode::MarkAsUsed)) {
        record_success(entry, EntryState::Cached, found->binary, output);
      }
    }
  }
  return results;
}

void check_cache_is_writable(const Settings& settings) {
  if (!allows_writing(settings.mode)) {
    throw InvalidValue(concat("the mode is ", name_of(settings.mode),
                              ", so nothing would be stored. Set SYCLCACHE_MODE=on."));
  }
  try {
    check_root(settings.dir, StoreAccess::Writable);
    Tree::open_or_create(settings.dir);
  } catch (const UnusableRoot& error) {
    throw InvalidValue(error.what());
  } catch (const std::system_error& error) {
    throw InvalidValue(concat(error.what(), ". Choose a folder that you can write to with --dir."));
  }
}

void run_jobs(Cache& cache, std::span<CompileJobResult> results, const RunOptions& options) {
  std::vector<CompileJobResult*> pending;
  std::vector<std::uint64_t> memory_needs;
  for (CompileJobResult& result : results) {
    if (result.is_pending()) {
      pending.push_back(&result);
      memory_needs.push_back(memory_to_compile(result.job->build().request));
    }
  }
  std::mutex reporting;
  std::atomic<bool> is_full = false;
  admin::run_within(options.capacity, memory_needs, [&](std::size_t index) {
    run_job(cache, *pending[index], options, is_full);
    const std::lock_guard lock(reporting);
    options.on_result(*pending[index]);
  });
}

} // namespace syclcache
