#include "cache/resolution.hpp"

#include "cache/late_builds.hpp"
#include "cache/reporting.hpp"
#include "intel/cuttable.hpp"
#include "os/bytes.hpp"
#include "os/log.hpp"
#include "os/machine.hpp"
#include "os/signals.hpp"
#include "source/headers.hpp"
#include "store/counters.hpp"
#include "store/layout.hpp"
#include "store/profile.hpp"
#include "store/size_limit.hpp"
#include "store/store.hpp"
#include "store/write_back_queue.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

namespace syclcache {
namespace {

void log_fields(const Key& key) {
  if (log::enabled(log::Level::Debug)) {
    for (const Field& field : decode_fields(key.encoded())) {
      log::debug("key ", key.digest().hex(), ": ", field.name, " = ", field.value);
    }
  }
}

/// The key knows folders by their labels only, and people by their paths.
void add_header_places(Miss& miss, const BuildRequest& request, const std::string& prefix) {
  if (!request.headers.empty()) {
    miss.working_folder = os::absolute_path(request.working_folder);
    const std::vector<std::string> folders = parse_include_options(request.options).folders;
    for (std::size_t index = 0; index < folders.size(); ++index) {
      miss.include_folders.push_back(
          {concat(prefix, key_field::header_prefix, folder_label(index)), folders[index]});
    }
  }
  for (std::size_t index = 0; index < request.inputs.size(); ++index) {
    add_header_places(miss, request.inputs[index],
                      concat(prefix, key_field::input_prefix, index, '.'));
  }
}

void finish_miss(Miss& miss) {
  static const os::Time first_miss = miss.time;
  miss.run = first_miss;
  miss.finished = os::now();
  miss.program = os::program_name();
  miss.executable = os::executable_path();
  if (is_diagnosed()) {
    report_event(EventKind::Miss, {}, encode_miss(miss));
  }
}

void record_with_hits(const Tree& tree, Miss& miss) {
  try {
    miss.hits_before = read_counters(tree)[Counter::Hits];
  } catch (const std::runtime_error& error) {
    log::debug("a miss is recorded without the count of hits: ", error.what());
  }
  record_miss(tree, miss);
}

} // namespace

BuildResult Resolution::run() {
  const Mode mode = cache_.settings_.mode;
  if (mode != Mode::Rebuild && look_everywhere()) {
    return std::move(hit_);
  }
  if (plan_.guess_for) {
    return build_guess();
  }
  if (plan_.on_miss.action == OnMiss::Stop) {
    return {.outcome = Outcome::Absent, .needs_replacing = found_unusable_};
  }
  if (plan_.on_miss.action == OnMiss::Build) {
    miss_.why_whole = plan_.on_miss.why_whole;
  }
  if (auto deferred = plan_.on_miss.action == OnMiss::BuildOrDefer ? try_to_defer() : nullptr) {
    log::info("deferred ", plan_.own.key.digest().hex(),
              ": its kernels are built as they are used");
    return {.outcome = Outcome::Deferred, .deferred = std::move(deferred)};
  }
  needs_helper_ = plan_.device != nullptr && plan_.device->driver &&
                  plan_.device->driver->needs_helper(*plan_.request);
  if (is_for_pool() && !is_exiting()) {
    cache_.pool_.note_miss(*plan_.request, plan_.on_miss.whole, plan_.own.key, *plan_.device,
                           builder_);
  }
  const bool waits_for_helper = mode == Mode::RequireHit && needs_helper_;
  if (waits_for_helper) {
    wait_for_write_backs(cache_.settings_.dir, cache_.settings_.lease_wait, plan_.own.key.digest(),
                         print_wait_notice_if_long);
  } else if (mode != Mode::RequireHit) {
    prepare_to_store();
  }
  if ((tree_ || waits_for_helper) && mode != Mode::Rebuild && look_again()) {
    return std::move(hit_);
  }

  miss_.time = os::now();
  if (mode == Mode::Rebuild) {
    miss_.obstacle = LookupProblem::RebuildMode;
  }
  std::string name = plan_.own.key.digest().hex();
  if (plan_.describe_miss && (mode == Mode::RequireHit || log::enabled(log::Level::Info))) {
    if (const std::string near = plan_.describe_miss(); !near.empty()) {
      name += ": " + near;
    }
  }
  if (plan_.counts_as_use) {
    cache_.tally_.add(Counter::Misses);
  }
  log::info("miss ", name);
  log_fields(plan_.own.key);
  report_start_of_miss(plan_, cache_.settings_);
  if (mode == Mode::RequireHit) {
    BuildResult denial = Cache::deny(concat("the cache has no usable entry ", name));
    report(denial);
    return denial;
  }

  if (lease_ && !plan_.counts_as_use) {
    builder_.work_under(*lease_);
  }
  BuildResult result = is_late(plan_) && is_exiting() && build_elsewhere()
                           ? BuildResult{Outcome::Built}
                           : cache_.run_build(plan_, builder_, true);
  if (result.outcome == Outcome::Built) {
    write_back(helpers_product_ ? Compilation() : *builder_.compilation(), result);
  } else if (is_for_pool()) {
    cache_.pool_.note_failure(plan_.own.key);
  }
  report(result);
  return result;
}

bool Resolution::is_for_pool() const {
  return plan_.device != nullptr && plan_.device->driver && cache_.pool_.is_on();
}

/// Whoever had the lease before us, or has just given it up, may have stored the entry. A worker
/// may have stored it under the key of a target.
bool Resolution::look_again() {
  const Store& store = cache_.stores_.front();
  if (look_in(store, plan_.own)) {
    return true;
  }
  return !lease_ && plan_.fallbacks &&
         std::ranges::any_of(plan_.fallbacks(), [&](const Candidate& fallback) {
           return has_file_for(store, fallback.key) && look_in(store, fallback);
         });
}

BuildResult Resolution::build_guess() {
  // Its own build will replace an entry that the program cannot use.
  if (found_unusable_) {
    return {Outcome::Absent};
  }
  const Digest& programs_key = plan_.guess_for.value();
  open_tree();
  lease_ = Lease::acquire_for_worker(*tree_, programs_key, cache_.settings_.lease_takeover);
  if (!lease_ || os::status_of(entry_path(cache_.settings_.dir, programs_key))) {
    return {Outcome::Absent};
  }
  builder_.work_under(*lease_);
  BuildResult result = cache_.run_build(plan_, builder_, true);
  if (result.outcome == Outcome::Built) {
    write_back(*builder_.compilation(), result);
  }
  lease_->release();
  if (result.stored) {
    cache_.tally_.add(Counter::BuiltAhead);
    cache_.flush_counters(tree_);
  }
  return result;
}

/// Returns null, and notes the reason, if the request must be built whole.
std::shared_ptr<const CuttableRequest> Resolution::try_to_defer() {
  if (!plan_.device->quirks->gains_from_parts) {
    return nullptr;
  }
  auto [request, why_whole] =
      CuttableRequest::examine(*plan_.request, [this] { return builder_.capabilities(); });
  if (!request) {
    miss_.why_whole = std::move(why_whole);
  } else if (!plan_.on_miss.why_whole.empty()) {
    miss_.why_whole = plan_.on_miss.why_whole;
  } else if (!cache_.settings_.parts) {
    miss_.why_whole = "the setting `parts` is off";
  } else if (cache_.settings_.mode == Mode::Rebuild || found_unusable_) {
    // Parts would leave the old entry, which is the first to be looked up.
    miss_.why_whole = "it has to replace any entry for the whole image";
  } else if (cache_.has_file_for(make_key(request->request_for_veto(), plan_.device->identity))) {
    miss_.why_whole = "an earlier run could not build it in parts";
  } else {
    note_building_thread();
    return request;
  }
  return nullptr;
}

/// Has the helper compile, and loads its binary. Returns false if either fails.
bool Resolution::build_elsewhere() try {
  const os::Stopwatch watch;
  BuildProduct product =
      build_in_helper({.entry = {.key = make_key(*plan_.request, plan_.device->identity),
                                 .recorded_request = record_request(*plan_.request)},
                       .root = cache_.settings_.dir,
                       .device = describe_own_device(*plan_.device, {})});
  cache_.count_build(watch.elapsed());
  Entry entry{.details = {.log = product.log, .answers = product.answers},
              .storage = Buffer(product.binary.view())};
  entry.binary = entry.storage.view();
  if (builder_.load(std::move(entry))) {
    helpers_product_ = std::move(product);
  }
  return helpers_product_.has_value();
} catch (const std::runtime_error& error) {
  log::warning("compiling although the program is exiting: ", error.what());
  return false;
}

void Resolution::note_obstacle(LookupProblem obstacle, const Store& store,
                               std::string_view detail) {
  // What happened to a real entry says more than that some store cannot be read.
  if (obstacle > miss_.obstacle) {
    miss_.obstacle = obstacle;
    const char* joint = obstacle == LookupProblem::Outdated ? " " : ": ";
    miss_.obstacle_detail = obstacle == LookupProblem::Unreadable
                                ? std::string(detail)
                                : concat("in ", store.root(), detail.empty() ? "" : joint, detail);
  }
}

void Resolution::report(const BuildResult& result) {
  // Those who wait need not wait for this as well.
  if (lease_) {
    lease_->release();
  }
  if (!result.stored && cache_.may_record()) {
    // The tree may have been deleted during the build.
    try {
      tree_.reset();
      open_tree();
    } catch (const std::exception& error) {
      log::debug("the miss was not recorded: ", error.what());
    }
  }
  // Beside a build this costs nothing, and a process that is killed later is still counted.
  cache_.flush_counters(tree_);
  if (!plan_.counts_as_use) {
    return;
  }
  if (result.outcome == Outcome::Built) {
    miss_.reason = miss_.outcome != MissOutcome::HandedOver ? result.reason : "";
  } else {
    miss_.outcome =
        result.outcome == Outcome::Denied ? MissOutcome::Denied : MissOutcome::BuildFailed;
  }
  report_miss(tree_, plan_, std::move(miss_));
}

bool Resolution::look_everywhere() {
  const auto in_any_store = [this](const Candidate& candidate) {
    copy_must_replace_ = false;
    for (const Store& store : cache_.stores_) {
      if (look_in(store, candidate)) {
        copy_to_writable(store, candidate.key.digest());
        return true;
      }
    }
    return false;
  };
  if (in_any_store(plan_.own)) {
    return true;
  }
  for (const Candidate& fallback : plan_.fallbacks ? plan_.fallbacks() : std::vector<Candidate>()) {
    if (in_any_store(fallback)) {
      return true;
    }
    miss_.alternatives.push_back(fallback.key.digest());
  }
  return false;
}

void Resolution::copy_to_writable(const Store& store, const Digest& key) {
  const Settings& settings = cache_.settings_;
  if (!settings.copy_hits || &store == &cache_.stores_.front() || !plan_.counts_as_use ||
      !cache_.may_record()) {
    return;
  }
  try {
    open_tree();
    const auto [publication, evictions] =
        copy_entry(store, *tree_, key, copy_must_replace_ ? Existing::Replace : Existing::Keep,
                   adopt_limit(*tree_, proposed_limit(settings)));
    cache_.tally_.add(Counter::Evictions, evictions);
    if (publication == PublishOutcome::Stored) {
      cache_.tally_.add(Counter::Stores);
      log::info("copied ", key.hex(), " to ", settings.dir);
    } else if (publication == PublishOutcome::TooLarge) {
      cache_.tally_.add(Counter::TooLarge);
      log::info("not copied ", key.hex(), ": it does not fit the size limit");
    }
  } catch (const std::exception& error) {
    cache_.tally_.add(Counter::Errors);
    log::warning("not copied ", key.hex(), " from ", store.root(), ": ", error.what());
  }
}

bool Resolution::is_own_entry(const Store& store, const Candidate& candidate) const {
  return &store == &cache_.stores_.front() && &candidate == &plan_.own;
}

std::optional<Entry> Resolution::read(const Store& store, const Candidate& candidate) {
  const Digest& key = candidate.key.digest();
  const bool own = is_own_entry(store, candidate);
  // Trouble is counted once: neither by a second look, nor by a lookup that a build will repeat.
  const bool known = own && (found_unusable_ || plan_.on_miss.action == OnMiss::Stop);
  try {
    auto entry = store.find(candidate.key, &store == &cache_.stores_.front() && cache_.may_write(),
                            !plan_.counts_as_use);
    if (entry && !candidate.has_compiler_of(*entry)) {
      log::info("entry ", key.hex(), " was precompiled by the compiler with build id ",
                entry->details.compiler, ", not ", candidate.compiler);
    } else if (const std::string why = entry ? candidate.why_outdated(*entry) : ""; !why.empty()) {
      note_obstacle(LookupProblem::Outdated, store, why);
      log::info("entry ", key.hex(), ' ', why);
    } else {
      return entry;
    }
  } catch (const FormatError& error) {
    if (!known) {
      cache_.tally_.add(Counter::Corrupt);
      note_obstacle(LookupProblem::Damaged, store, error.what());
      log::warning("entry ", key.hex(), " in ", store.root(), " is damaged: ", error.what());
    }
  } catch (const std::exception& error) {
    if (!known) {
      cache_.tally_.add(Counter::Errors);
      note_obstacle(LookupProblem::Unreadable, store, error.what());
      log::warning(error.what());
    }
  }
  found_unusable_ |= own;
  copy_must_replace_ |= &store == &cache_.stores_.front();
  return std::nullopt;
}

bool Resolution::look_in(const Store& store, const Candidate& candidate) {
  std::optional<Entry> entry = read(store, candidate);
  const bool own = is_own_entry(store, candidate);
  if (!entry || (own && found_refused_ && !entry->details.replaces_refused)) {
    return false;
  }
  // Those who wait need not wait for our load as well.
  lease_.reset();

  const Entry facts{.details = {.build_time = entry->details.build_time,
                                .is_time_net = entry->details.is_time_net},
                    .is_unused = entry->is_unused,
                    .is_guess = entry->is_guess,
                    .was_refreshed = entry->was_refreshed};
  const bool refused_before = entry->details.replaces_refused;
  if (plan_.request != nullptr && has_part(*plan_.request)) {
    hit_.kernels = entry->details.kernels;
  }
  hit_.build_time = facts.details.build_time;
  if (builder_.load(std::move(*entry))) {
    if (plan_.counts_as_use) {
      count_hit(store, candidate, facts);
    }
    if (log::enabled(log::Level::Info)) {
      log::info("hit ", candidate.key.digest().hex(), " in ", store.root());
    }
    return true;
  }

  if (own && plan_.on_miss.action == OnMiss::Stop) {
    found_unusable_ = true;
    return false;
  }
  cache_.tally_.add(Counter::Rejected);
  copy_must_replace_ |= &store == &cache_.stores_.front();
  note_obstacle(LookupProblem::Refused, store, "");
  log::warning("the driver refused entry ", candidate.key.digest().hex(), " in ", store.root());
  if (own) {
    found_unusable_ = found_refused_ = true;
    // One replacement can mend a bad binary. A driver that refuses that too refuses them all.
    if (refused_before) {
      why_not_stored_ = "the driver refuses the binaries that it makes for this program";
    }
  }
  return false;
}

bool Resolution::has_other_cache() const {
  const DeviceProfile* device = plan_.device;
  return device != nullptr &&
         (device->driver_has_cache ||
          (device->dpcpp_has_cache && has_image_of(ImageFormat::Spirv, *plan_.request)));
}

void Resolution::count_hit(const Store& store, const Candidate& candidate, const Entry& entry) {
  const Digest& key = candidate.key.digest();
  const bool may_mark = &store == &cache_.stores_.front() && cache_.may_write();
  report_hit();
  cache_.tally_.add(Counter::Hits);
  if (entry.is_guess && may_mark && (entry.was_refreshed || store.claim_guess(key))) {
    cache_.tally_.add(Counter::UsedAhead);
  }
  // No other cache has an entry that was never built or used here.
  const bool is_only_copy =
      !has_other_cache() || (entry.is_unused && may_mark && store.record_use(key));
  cache_.tally_.add(entry.details.is_time_net && is_only_copy ? Counter::TimeSaved
                                                              : Counter::TimeMaybeSaved,
                    entry.details.build_time - since_request_.elapsed());
  if (cache_.flushes_each_hit_) {
    cache_.flush_counters();
  }
  if (is_for_pool()) {
    cache_.pool_.note_hit(key);
    // A profile is in use for as long as its program's entries are.
    if (entry.was_refreshed && !cache_.has_refreshed_profile_.exchange(true)) {
      store.record_use(profile_key(os::program_name()).digest());
    }
  }
}

void Resolution::open_tree() {
  const std::string& root = cache_.settings_.dir;
  try {
    tree_ = Tree::open_or_create(root);
  } catch (const std::system_error&) {
    // Where the check finds the cause, it names the remedy too.
    check_root(root, StoreAccess::Writable);
    throw;
  }
}

void Resolution::prepare_to_store() {
  const Settings& settings = cache_.settings_;
  if (!cache_.may_write()) {
    why_not_stored_ = concat("the mode is ", name_of(settings.mode));
  }
  if (!why_not_stored_.empty()) {
    return;
  }
  try {
    open_tree();
  } catch (const std::exception& error) {
    why_not_stored_ = error.what();
    return;
  }
  try {
    // Where the entry comes only later, those who waited for our build would have waited in vain.
    if (settings.mode != Mode::Rebuild && !needs_helper_) {
      lease_ = Lease::acquire(*tree_, plan_.own.key.digest(),
                              {settings.lease_wait, settings.lease_takeover});
    }
  } catch (const Interrupted&) {
    throw;
  } catch (const std::exception& error) {
    log::debug("building without a lease: ", error.what());
  }
}

void Resolution::write_back(const Compilation& compilation, BuildResult& result) {
  const Settings& settings = cache_.settings_;
  if (lease_) {
    lease_->note_worker_is_done();
  }
  miss_.outcome = MissOutcome::NotStored;
  result.reason = result.is_outdated ? compilation.why_outdated : why_not_stored_;
  try {
    if (result.reason.empty()) {
      WriteBack entry{
          .key = plan_.own.key,
          .details = {.build_time = compilation.net_time,
                      .program = os::program_name(),
                      .compiler = plan_.own.compiler,
                      .compiler_files = plan_.own.compiler_files,
                      .replaces_refused = found_refused_,
                      .is_time_net = true},
          .recorded_request = plan_.request != nullptr ? record_request(*plan_.request) : "",
          .existing = found_unusable_ || settings.mode == Mode::Rebuild ? Existing::Replace
                                                                        : Existing::Keep,
          .max_size = adopt_limit(*tree_, proposed_limit(settings)),
          .use = plan_.guess_for       ? EntryUse::Guess
                 : plan_.counts_as_use ? EntryUse::Used
                                       : EntryUse::Unused,
          .may_evict = plan_.may_evict};
      builder_.amend(entry.details);
      if (needs_helper_) {
        return hand_over_entry(std::move(entry), result);
      }
      const BuildProduct product =
          helpers_product_ ? std::move(*helpers_product_) : builder_.read_back();
      miss_.kernels = product.kernels;
      result.reason = store_product(*tree_, std::move(entry), product, cache_.tally_);
    }
  } catch (const std::exception& error) {
    cache_.tally_.add(Counter::Errors);
    result.reason = error.what();
  }
  result.stored = result.reason.empty();
  if (result.stored) {
    miss_.outcome = MissOutcome::Stored;
  } else {
    log::at(cache_.may_write() ? log::Level::Warning : log::Level::Info, "not stored ",
            plan_.own.key.digest().hex(), ": ", result.reason);
  }
}

void Resolution::hand_over_entry(WriteBack entry, BuildResult& result) {
  const Settings& settings = cache_.settings_;
  const Digest& key = plan_.own.key.digest();
  // Each such miss is recorded anew, so it is remembered for as long as the program is in use.
  if (const auto why = settings.mode != Mode::Rebuild ? why_given_up(*tree_, key) : std::nullopt) {
    miss_.outcome = MissOutcome::GivenUp;
    result.reason = *why;
    log::warning("not stored ", key.hex(), ": ", result.reason);
    return;
  }
  entry.details.log = builder_.log();
  hand_over(*tree_, {.entry = std::move(entry),
                     .root = settings.dir,
                     .device = describe_own_device(*plan_.device, {}),
                     .time = miss_.time});
  miss_.outcome = MissOutcome::HandedOver;
  result.reason = "another process is storing it";
  log::info("handed over ", key.hex(), ": ", result.reason);
}

void report_hit() noexcept {
  report_event(EventKind::Hit);
}

void report_start_of_miss(const LookupPlan& plan, const Settings& settings) noexcept try {
  if (plan.counts_as_use && is_diagnosed()) {
    report_event(
        EventKind::MissStarted, Api::OpenCl,
        concat(settings.dir, '\0', join(settings.readonly_dirs, std::string_view("\0", 1))));
  }
} catch (const std::bad_alloc&) {
  report_event(EventKind::MissStarted);
}

void report_miss(const std::optional<Tree>& tree, const LookupPlan& plan, Miss miss) noexcept try {
  if (!tree && !is_diagnosed()) {
    return;
  }
  miss.key = plan.own.key.digest();
  miss.key_fields = decode_fields(plan.own.key.encoded());
  miss.target = plan.device != nullptr ? plan.device->identity.target : "";
  if (plan.request != nullptr) {
    add_header_places(miss, *plan.request, "");
  }
  finish_miss(miss);
  if (tree) {
    record_with_hits(*tree, miss);
  }
} catch (const std::exception& error) {
  log::debug("the miss was not recorded: ", error.what());
}

void report_uncacheable(const std::string& root, std::string_view reason) noexcept try {
  if (root.empty() && !is_diagnosed()) {
    return;
  }
  Miss miss{.time = os::now(), .outcome = MissOutcome::Uncacheable, .reason = std::string(reason)};
  finish_miss(miss);
  if (!root.empty()) {
    record_with_hits(Tree::open_or_create(root), miss);
  }
} catch (const std::exception& error) {
  log::debug("the uncacheable build was not recorded: ", error.what());
}

} // namespace syclcache
