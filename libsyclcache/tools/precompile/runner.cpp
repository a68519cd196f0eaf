#include "precompile/runner.hpp"

#include "cache/write_back.hpp"
#include "config/units.hpp"
#include "os/interruption.hpp"
#include "os/text.hpp"
#include "precompile/capacity.hpp"
#include "store/tree.hpp"
#include "store/trust.hpp"

#include <algorithm>
#include <mutex>

namespace syclcache {
namespace {

/// Serves each of a job's orders in turn, from one compilation.
class JobBuilder : public Builder {
public:
  JobBuilder(const Job& job, std::optional<os::Duration> timeout) : job_(job), timeout_(timeout) {}

  bool load(Entry entry) override {
    found_ = std::move(entry);
    return true;
  }

  bool build(std::string_view /*salt*/) override {
    guard_.emplace();
    if (!output_) {
      output_ = job_.compiler->compile(job_.demand(), timeout_);
    }
    return output_->failure.empty();
  }

  BuildProduct read_back() override {
    return {Buffer(output_->binary), output_->kernels, output_->log, output_->answers};
  }

  void amend(EntryDetails& details) const override {
    const Demand& demand = job_.demand();
    // A new process beside others takes up to half as much processor time again as a program does.
    details.build_time = demand.recorded_time ? std::min(output_->net_time, *demand.recorded_time)
                                              : output_->net_time * 2 / 3;
    if (!demand.program.empty()) {
      details.program = demand.program;
    }
  }

  /// From a build until this call, a signal waits for the cache to give up its lease.
  void allow_exit() { guard_.reset(); }

  /// After a hit.
  std::string_view found_binary() const { return found_->binary; }
  const std::optional<CompilerOutput>& output() const { return output_; }

private:
  const Job& job_;
  std::optional<os::Duration> timeout_;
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
    entry.output = output != nullptr ? output->write(*entry.order, binary) : "";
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

/// Throws only Interrupted.
void run_job(Cache& cache, JobResult& result, const RunOptions& options,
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
      const Order& order = *entry.order;
      const BuildResult outcome =
          cache.build_ahead(order.demand->request, order.entry, builder, options.may_evict);
      if (outcome.reason == no_room_reason) {
        is_full = true;
      }
      record_outcome(entry, outcome, builder, options.output);
    } catch (const std::exception& error) {
      record_failure(entry, error.what());
    }
    builder.allow_exit();
    throw_if_interrupted();
  }
  if (builder.output()) {
    result.compile_time = builder.compilation()->time;
    result.log = builder.output()->log;
  }
}

} // namespace

std::string_view name_of(EntryState state) {
  constexpr std::string_view names[] = {"compiled", "cached", "failed", "pending"};
  return names[static_cast<std::size_t>(state)];
}

bool JobResult::has(EntryState state) const {
  return std::any_of(entries.begin(), entries.end(),
                     [state](const EntryResult& entry) { return entry.state == state; });
}

std::vector<JobResult> survey_jobs(const Cache& cache, std::span<const Job> jobs, SurveyUse use,
                                   const OutputFolder* output) {
  std::vector<JobResult> results;
  results.reserve(jobs.size());
  for (const Job& job : jobs) {
    JobResult& result = results.emplace_back(JobResult{&job});
    for (const Order& order : job.orders) {
      EntryResult& entry = result.entries.emplace_back(EntryResult{&order});
      if (const auto found = cache.look_ahead(order.entry, use == SurveyUse::KeepEntries)) {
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

void run_jobs(Cache& cache, std::span<JobResult> results, const RunOptions& options) {
  std::vector<JobResult*> pending;
  std::vector<std::uint64_t> memory_needs;
  for (JobResult& result : results) {
    if (result.is_pending()) {
      pending.push_back(&result);
      memory_needs.push_back(memory_to_compile(result.job->demand().request));
    }
  }
  std::mutex reporting;
  std::atomic<bool> is_full = false;
  run_within(options.capacity, memory_needs, [&](std::size_t index) {
    run_job(cache, *pending[index], options, is_full);
    const std::lock_guard lock(reporting);
    options.on_result(*pending[index]);
  });
}

} // namespace syclcache
