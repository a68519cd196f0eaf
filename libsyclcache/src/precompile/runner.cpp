#include "precompile/runner.hpp"

#include "config/units.hpp"
#include "image/native_binary.hpp"
#include "key/headers.hpp"
#include "os/text.hpp"
#include "precompile/interruption.hpp"
#include "store/tree.hpp"
#include "store/trust.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

namespace syclcache {
namespace {

/// Serves each of a job's APIs in turn, from one compilation.
class OclocBuilder : public Builder {
public:
  OclocBuilder(const Ocloc& ocloc, const Job& job, std::optional<os::Duration> timeout)
      : ocloc_(ocloc), job_(job), timeout_(timeout) {}

  bool load(Entry /*entry*/) override { return true; }

  bool build() override {
    guard_.emplace();
    if (!compilation_) {
      const os::Stopwatch watch;
      compilation_ = ocloc_.compile(job_.input->request, job_.flags, timeout_);
      compile_time_ = watch.elapsed();
    }
    return compilation_->failure.empty();
  }

  std::optional<os::Duration> earlier_build_time() const override {
    return compilation_ ? std::optional(compile_time_) : std::nullopt;
  }

  BuildProduct read_back() override {
    const BuildRequest& request = job_.input->request;
    if (request.image->format() == ImageFormat::Source && !headers_are_unchanged(request)) {
      throw std::runtime_error("a header changed in the meantime. Precompile it again.");
    }
    BuildProduct product{Buffer(compilation_->binary), native_kernel_names(compilation_->binary),
                         compilation_->log};
    drop_embedded_ir(product.binary.span());
    return product;
  }

  /// From a build until this call, a signal waits for the cache to give up its lease.
  void allow_exit() { guard_.reset(); }

  const std::optional<Compilation>& compilation() const { return compilation_; }
  os::Duration compile_time() const { return compile_time_; }

private:
  const Ocloc& ocloc_;
  const Job& job_;
  std::optional<os::Duration> timeout_;
  std::optional<Compilation> compilation_;
  os::Duration compile_time_{};
  std::optional<CleanupGuard> guard_;
};

void record_outcome(const BuildResult& result, const OclocBuilder& builder, EntryResult& entry) {
  if (result.outcome == Outcome::Hit) {
    entry.state = EntryState::Cached;
  } else if (result.stored) {
    entry.state = EntryState::Compiled;
  } else if (result.outcome == Outcome::BuildFailed) {
    entry.failure = builder.compilation()->failure;
  } else {
    entry.failure = concat(result.succeeded() ? "compiled, but not stored: " : "", result.reason);
  }
}

/// Throws only Interrupted.
JobResult run_job(Cache& cache, const Ocloc& ocloc, const Job& job, const RunOptions& options) {
  const BuildRequest& request = job.input->request;
  const std::string driver_build =
      options.for_any_driver ? std::string(any_driver) : driver_build_number(ocloc.version());
  OclocBuilder builder(ocloc, job, options.timeout);
  JobResult result{.job = &job};
  for (const Api api : job.apis) {
    const TargetIdentity target{api, std::string(job.target->name), driver_build, options.settings};
    EntryResult entry{api, make_key(request, target).digest()};
    try {
      record_outcome(cache.get_or_build(request, target, ocloc.compiler(), builder), builder,
                     entry);
    } catch (const std::exception& error) {
      entry.failure = error.what();
    }
    builder.allow_exit();
    throw_if_interrupted();
    result.entries.push_back(std::move(entry));
  }
  if (builder.compilation()) {
    result.compile_time = builder.compile_time();
    result.log = builder.compilation()->log;
  }
  return result;
}

} // namespace

std::string_view name_of(EntryState state) {
  constexpr std::string_view names[] = {"compiled", "cached", "failed"};
  return names[static_cast<std::size_t>(state)];
}

void check_cache_is_writable(const Settings& settings) {
  if (settings.mode == Mode::Off || settings.mode == Mode::ReadOnly) {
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

std::vector<JobResult> run_jobs(Cache& cache, const Ocloc& ocloc, std::span<const Job> jobs,
                                const RunOptions& options) {
  std::vector<JobResult> results(jobs.size());
  std::atomic<std::size_t> next_job = 0;
  std::mutex reporting;
  const auto work = [&] {
    try {
      for (std::size_t index = next_job++; index < jobs.size(); index = next_job++) {
        results[index] = run_job(cache, ocloc, jobs[index], options);
        if (options.on_result) {
          const std::lock_guard lock(reporting);
          options.on_result(results[index]);
        }
      }
    } catch (const Interrupted&) {
      // Another thread is still cleaning up, and will end the process.
      return;
    }
  };
  {
    std::vector<std::jthread> workers;
    for (std::size_t count = 1; count < std::min(options.parallel_jobs, jobs.size()); ++count) {
      workers.emplace_back(work);
    }
    work();
  }
  throw_if_interrupted();
  return results;
}

} // namespace syclcache
