#include "ahead/guess_builder.hpp"

#include "ahead/room.hpp"
#include "os/log.hpp"
#include "os/text.hpp"
#include "precompile/driver_parity.hpp"
#include "precompile/runner.hpp"
#include "store/lease.hpp"
#include "worker/capacity.hpp"

#include <algorithm>
#include <utility>

namespace syclcache {
namespace {

using namespace std::chrono_literals;

constexpr os::Duration longest_guess = 30min;
/// A worker that computes nothing for this long is stopped, hung or of no use on this machine.
constexpr os::Duration longest_stall = 10s;
/// A job that the program has done itself meanwhile may run this long, since ending it costs the
/// start of another worker.
constexpr os::Duration longest_needless_job = 500ms;

/// Has a worker compile one guess, for Cache::build_guess().
class WorkerBuilder final : public Builder {
public:
  WorkerBuilder(const Compiler& compiler, const PredictedBuild& build, JobControl control)
      : compiler_(compiler), build_(build), control_(std::move(control)) {}

  bool load(Entry /*entry*/) override { return true; }

  void work_under(Lease& lease) override {
    control_.on_start = [&lease, next = control_.on_start](pid_t worker) {
      next(worker);
      lease.note_worker(worker);
    };
  }

  bool build(std::string_view /*salt*/) override {
    output = compiler_.compile(build_, control_);
    return output.failure.empty();
  }

  BuildProduct read_back() override {
    return {Buffer(output.binary), output.kernels, output.log, output.answers};
  }

  void amend(EntryDetails& details) const override {
    amend_details(details, build_, output.net_time);
  }

  CompilerOutput output;

private:
  const Compiler& compiler_;
  const PredictedBuild& build_;
  JobControl control_;
};

} // namespace

GuessBuilder::GuessBuilder(Cache& cache, std::string helper, std::shared_ptr<Run> run,
                           PresentDevice device)
    : cache_(cache), helper_(std::move(helper)), run_(std::move(run)), device_(std::move(device)),
      destination_(destinations_of({&device_, 1}).front()) {}

void GuessBuilder::add_opened_image(std::string record) {
  const std::lock_guard lock(records_mutex_);
  opened_records_.push_back(std::move(record));
}

bool GuessBuilder::may_stay() {
  if (device_.profile.quirks->context_size > 0 && !must_leave_) {
    if (const std::string reason = gpu_room_.why_lacking(); !reason.empty()) {
      log::info("nothing more is built ahead of ", run_->facts.program, ": ", reason);
      must_leave_ = true;
    }
  }
  return !must_leave_;
}

bool GuessBuilder::is_missing(const PredictedBuild& build) const {
  const auto is_stored = [this](const Candidate& entry) { return cache_.has_file_for(entry.key); };
  return cache_.admits(build.request) && !driver_->omission_for(build) &&
         !is_stored(driver_->entry_for(build)) &&
         std::ranges::none_of(precompiled_candidates(build.request, device_.profile), is_stored);
}

std::optional<PredictedBuild> GuessBuilder::choose() {
  const std::lock_guard lock(guesser_mutex_);
  if (!guesser_) {
    const RunFacts& facts = run_->facts;
    auto drivers =
        std::make_unique<DriverProcess>(helper_, facts.environment, facts.working_folder);
    drivers->use_digests_of(cache_.settings().dir);
    driver_ = std::make_unique<DriverCompiler>(std::move(drivers), device_);
    guesser_.emplace(cache_, *run_, destination_,
                     [this](const PredictedBuild& build) { return is_missing(build); });
  }
  // A request that arrives from now on sets it again.
  may_have_guesses_ = false;
  std::unique_lock records_lock(records_mutex_);
  const std::vector<std::string> records = std::exchange(opened_records_, {});
  records_lock.unlock();
  for (const std::string& record : records) {
    guesser_->add_opened_image(parse_recorded_request(record));
  }
  std::optional<PredictedBuild> guess = guesser_->next();
  if (guess) {
    may_have_guesses_ = true;
  }
  return guess;
}

/// Returns whether ocloc makes an entry that the program takes for its own driver's.
bool GuessBuilder::does_ocloc_serve(const PredictedBuild& build) const {
  const bool lacks_front_end = ocloc_->ocloc().files().for_source.empty();
  if (ocloc_->omission_for(build) ||
      (lacks_front_end && has_image_of(ImageFormat::Source, build.request))) {
    return false;
  }
  const Candidate made = ocloc_->entry_for(build);
  const Entry entry{.details = {.compiler = made.compiler, .compiler_files = made.compiler_files}};
  return std::ranges::any_of(
      precompiled_candidates(build.request, device_.profile), [&](const Candidate& wanted) {
        return wanted.key.digest() == made.key.digest() && wanted.has_compiler_of(entry) &&
               wanted.why_outdated(entry).empty();
      });
}

/// Prefers ocloc, which leaves the GPU alone.
const Compiler& GuessBuilder::compiler_for(const PredictedBuild& build, const JobControl& control) {
  const std::lock_guard lock(ocloc_mutex_);
  if (destination_.target != nullptr && !std::exchange(has_looked_for_ocloc_, true)) {
    try {
      const OclocEnvironment environment =
          ocloc_environment(run_->facts.environment, cache_.settings().key_variables);
      ocloc_ = std::make_unique<OclocCompiler>(
          Ocloc(helper_, environment.variables, *destination_.target,
                has_image_of(ImageFormat::Source, build.request), control),
          environment.settings, false);
    } catch (const std::runtime_error& error) {
      log::debug("the driver builds ahead in place of ocloc: ", error.what());
    }
  }
  if (ocloc_ && does_ocloc_serve(build)) {
    return *ocloc_;
  }
  return *driver_;
}

void GuessBuilder::build(const PredictedBuild& guess, const JobPermit& permit) {
  const Digest request = request_digest(guess.request);
  const Key programs_key = driver_->entry_for(guess).key;
  std::optional<os::Stopwatch> since_start;
  os::Stopwatch since_progress;
  bool is_needless = false;
  bool was_cancelled = false;
  const auto on_poll = [&](os::Duration used) {
    since_progress = used > 0s ? os::Stopwatch() : since_progress;
    const bool is_stalled = since_progress.elapsed() > longest_stall;
    const bool is_awaited = since_start && !is_needless && run_->has_asked_for(request);
    if (is_awaited && since_start->elapsed() > longest_needless_job) {
      is_needless = has_file_for(*cache_.stores().front(), programs_key);
    }
    const JobOrder order = permit.on_poll(used, is_awaited);
    was_cancelled = order == JobOrder::Cancel || (order == JobOrder::Pause && is_stalled) ||
                    is_needless || !may_stay() || run_->has_ended;
    return was_cancelled || is_stalled ? JobOrder::Cancel : order;
  };
  const auto on_start = [&](pid_t) {
    // The program does not wait for a worker that is still starting.
    is_needless = is_needless || (!since_start && run_->has_asked_for(request));
    since_start = since_start.value_or(os::Stopwatch());
    has_begun_ = true;
  };
  const Compiler& compiler = compiler_for(guess, {.on_poll = on_poll});
  if (was_cancelled) {
    const std::lock_guard lock(ocloc_mutex_);
    has_looked_for_ocloc_ = ocloc_ != nullptr;
  }
  if (was_cancelled || run_->has_ended || run_->has_asked_for(request)) {
    return;
  }
  WorkerBuilder builder(compiler, guess,
                        {.timeout = longest_guess, .on_start = on_start, .on_poll = on_poll});
  const BuildResult result =
      cache_.build_guess(guess.request, compiler.entry_for(guess), builder, programs_key.digest());
  if (result.stored) {
    failures_in_a_row_ = 0;
    Counters counted;
    counted[Counter::BuiltAhead] = 1;
    append_to_summary(run_->facts.summary_file, bytes_of(counted));
  } else if (result.outcome == Outcome::Built) {
    ++failures_in_a_row_;
  } else if (result.outcome == Outcome::BuildFailed && !was_cancelled) {
    const CompilerOutput& output = builder.output;
    log::info("not built ahead ", programs_key.digest().hex(), ": ", output.failure);
    failures_in_a_row_ += output.was_begun || output.has_crashed ? 1 : max_failures;
  }
}

bool GuessBuilder::build_next(const JobPermit& permit) try {
  const std::optional<PredictedBuild> guess = may_have_guesses() ? choose() : std::nullopt;
  if (!guess || !may_stay()) {
    return false;
  }
  if (!make_room_for_guesses(cache_.settings())) {
    throw std::runtime_error("the cache is full of entries that are in use");
  }
  if (!permit.reserve_memory(memory_to_compile(guess->request))) {
    const std::lock_guard lock(guesser_mutex_);
    guesser_->discount(*guess);
    may_have_guesses_ = false;
    return false;
  }
  std::unique_lock lock(guesser_mutex_);
  has_workers_ = true;
  ++jobs_;
  lock.unlock();
  const std::unique_ptr<std::atomic<int>, void (*)(std::atomic<int>*)> counted(
      &jobs_, [](std::atomic<int>* jobs) { --*jobs; });
  build(*guess, permit);
  return true;
} catch (const Interrupted&) {
  throw;
} catch (const std::exception& error) {
  log::info("nothing more is built ahead of ", run_->facts.program, ": ", error.what());
  failures_in_a_row_ = max_failures;
  return false;
}

void GuessBuilder::stop_workers() {
  const std::scoped_lock lock(guesser_mutex_, ocloc_mutex_);
  if (driver_) {
    driver_->stop_workers();
  }
  if (ocloc_) {
    ocloc_->stop_workers();
  }
  has_workers_ = jobs_ > 0;
}

} // namespace syclcache
