#include "cache/cache.hpp"

#include "cache/candidate.hpp"
#include "cache/late_builds.hpp"
#include "cache/reporting.hpp"
#include "cache/resolution.hpp"
#include "cache/salt.hpp"
#include "config/load.hpp"
#include "config/units.hpp"
#include "intel/cuttable.hpp"
#include "os/log.hpp"
#include "os/machine.hpp"
#include "os/signals.hpp"
#include "os/system_calls.hpp"
#include "source/headers.hpp"
#include "source/random_names.hpp"
#include "store/size_limit.hpp"

#include <algorithm>

#include <pthread.h>

namespace syclcache {
namespace {

std::string why_size_is_excluded(const BuildRequest* request, const Settings& settings) {
  // The limits apply to whole images.
  if (request == nullptr || has_part(*request)) {
    return {};
  }
  const std::uint64_t size = image_size(*request);
  if (size < settings.min_image_size) {
    return concat("an input of ", format_size(size), " is below min_image_size");
  }
  if (settings.max_image_size != 0 && size > settings.max_image_size) {
    return concat("an input of ", format_size(size), " is above max_image_size");
  }
  return {};
}

std::string why_device_is_uncacheable(const BuildRequest& request, const DeviceProfile& device) {
  if (!device.why_uncacheable.empty()) {
    return device.why_uncacheable;
  }
  const bool has_source = has_image_of(ImageFormat::Source, request);
  if (has_source && !device.identity.compiler.empty() && device.driver &&
      device.identity.files.for_source.empty()) {
    return "the GPU driver has not loaded its front end, libigdfcl";
  }
  for (const Field& setting : device.identity.settings) {
    if (std::string reason = why_setting_untracks(request, setting); !reason.empty()) {
      return reason;
    }
  }
  // A hit on SPIR-V has no file system call to spare.
  using enum RunningDriver::Depth;
  return device.driver ? device.driver->why_changed(has_source ? ConfigFiles : Variables) : "";
}

std::string why_driver_changed(const LookupPlan& plan) {
  return plan.device != nullptr && plan.device->driver
             ? plan.device->driver->why_changed(RunningDriver::Depth::CompilerFiles)
             : "";
}

constinit std::atomic<Cache*> the_cache = nullptr;

Settings load_settings() {
  if (os::runs_with_raised_privileges()) {
    return {.mode = Mode::Off};
  }
  const os::Environment environment = os::current_environment();
  report_counters_to(os::value_of(environment, summary_file_variable).value_or(""));
  Configuration configuration = load_configuration(environment);
  log::configure(configuration.settings.log_level, configuration.settings.log_file);
  for (const std::string& error : configuration.errors) {
    log::at(log::Level::Error, error);
  }
  for (const std::string& warning : configuration.warnings) {
    log::warning(warning);
  }
  return std::move(configuration.settings);
}

Cache* create_cache() {
  the_cache = new Cache(load_settings());
  // The fork may have come before we were loaded.
  if (os::is_forked_child()) {
    the_cache.load()->enter_forked_child();
  }
  ::pthread_atfork(nullptr, nullptr, [] { the_cache.load()->enter_forked_child(); });
  return the_cache;
}

/// The loader runs this after the program's own static destructors and atexit handlers.
[[gnu::destructor]] void finish_at_exit() {
  const os::PreservedErrno preserved;
  if (Cache* cache = the_cache.load()) {
    cache->note_exit();
  }
}

} // namespace

std::string track_source_headers(BuildRequest& request, const std::vector<Header>& embedded) try {
  if (request.image->format() == ImageFormat::Source) {
    fix_random_names(request);
    track_headers(request, embedded);
  }
  return {};
} catch (const Untrackable& reason) {
  return reason.what();
}

Cache::Cache(Settings settings) : settings_(std::move(settings)) {
  stores_.emplace_back(settings_.dir, StoreAccess::Writable);
  for (const std::string& root : settings_.readonly_dirs) {
    stores_.emplace_back(root, StoreAccess::ReadOnly);
  }
}

Cache::~Cache() {
  flush_counters();
}

BuildResult Cache::get_or_build(const BuildRequest& request, const DeviceProfile& device,
                                Builder& builder, std::string_view why_uncacheable,
                                const OnMiss& on_miss) {
  // A part is looked up for a build that was cacheable, whatever has changed since.
  const std::string reason = why_uncacheable.empty() && on_miss.action != OnMiss::Stop
                                 ? why_device_is_uncacheable(request, device)
                                 : std::string(why_uncacheable);
  if (!reason.empty()) {
    return build_uncached(reason, {.request = &request, .device = &device, .on_miss = on_miss},
                          builder);
  }
  LookupPlan plan{.request = &request,
                  .device = &device,
                  .own = own_candidate(request, device),
                  .fallbacks = [&] { return precompiled_candidates(request, device); },
                  .describe_miss = [&] { return describe_other_targets(request, device, stores_); },
                  .on_miss = on_miss};
  if (const std::string program = device.driver ? device.driver->only_for_program() : "";
      !program.empty()) {
    plan.fallbacks = [&] {
      std::vector<Candidate> candidates = precompiled_candidates(request, device);
      candidates.insert(candidates.begin(), own_candidate(request, device));
      return candidates;
    };
    std::string fields = plan.own.key.encoded();
    append_field(fields, key_field::program, program);
    plan.own.key = Key(std::move(fields));
  }
  return resolve(plan, builder);
}

void Cache::veto_parts(const CuttableRequest& request, const DeviceProfile& device) noexcept try {
  if (may_record()) {
    const Tree tree = Tree::open_or_create(settings_.dir);
    const std::string_view text = "This image could not be built in parts, so it is no longer cut.";
    Tally uncounted;
    store_product(tree,
                  {.key = make_key(request.request_for_veto(), device.identity),
                   .details = {.program = os::program_name()},
                   .max_size = adopt_limit(tree, proposed_limit(settings_))},
                  {.binary = Buffer(text), .log = std::string(text)}, uncounted);
  }
} catch (const std::exception& error) {
  log::warning("an image that cannot be built in parts will be cut again: ", error.what());
}

BuildResult Cache::build_ahead(const BuildRequest& request, const Candidate& entry,
                               Builder& builder, bool may_evict) {
  return resolve(
      {.request = &request, .own = entry, .counts_as_use = false, .may_evict = may_evict}, builder);
}

BuildResult Cache::build_guess(const BuildRequest& request, const Candidate& entry,
                               Builder& builder, const Digest& programs_key) {
  return resolve({.request = &request,
                  .own = entry,
                  .counts_as_use = false,
                  .may_evict = false,
                  .guess_for = programs_key},
                 builder);
}

std::vector<const Store*> Cache::stores() const {
  std::vector<const Store*> all(stores_.size());
  std::ranges::transform(stores_, all.begin(), [](const Store& store) { return &store; });
  return all;
}

bool Cache::admits(const BuildRequest& request) const {
  return why_size_is_excluded(&request, settings_).empty();
}

std::optional<Entry> Cache::look_ahead(const Candidate& entry, bool record_use) const {
  if (settings_.mode == Mode::Rebuild) {
    return std::nullopt;
  }
  for (const Store& store : stores_) {
    try {
      auto found = store.find(entry.key, record_use && &store == &stores_.front(), true);
      if (found && entry.has_compiler_of(*found) && entry.why_outdated(*found).empty()) {
        return found;
      }
    } catch (const std::runtime_error&) { // NOLINT(bugprone-empty-catch): build_ahead() mends it
    }
  }
  return std::nullopt;
}

bool Cache::has_file_for(const Key& key) const {
  return std::ranges::any_of(
      stores_, [&key](const Store& store) { return syclcache::has_file_for(store, key); });
}

BuildResult Cache::get_or_build(Key key, Builder& builder) {
  return resolve({.own = {std::move(key)}}, builder);
}

BuildResult Cache::resolve(const LookupPlan& plan, Builder& builder) {
  if (receiver_) {
    BuildResult result = run_build(plan, builder, true);
    receiver_(plan.own.key, builder, result);
    return result;
  }
  const std::string excluded = settings_.mode == Mode::Off
                                   ? "the mode is off"
                                   : why_size_is_excluded(plan.request, settings_);
  if (!excluded.empty()) {
    return build_uncached(excluded, plan, builder);
  }
  return Resolution(*this, plan, builder).run();
}

BuildResult Cache::build_uncached(std::string_view reason, Builder& builder) {
  return build_uncached(reason, {}, builder);
}

BuildResult Cache::build_uncached(std::string_view reason, const LookupPlan& plan,
                                  Builder& builder) {
  if (plan.on_miss.action == OnMiss::Stop) {
    return {Outcome::Absent};
  }
  count_uncacheable(reason);
  // One that is only too small or too large has a key, which a link or the library may use.
  const bool has_key = !plan.own.key.encoded().empty();
  BuildResult result = settings_.mode == Mode::RequireHit
                           ? deny(concat("this build cannot be cached: ", reason))
                           : run_build(plan, builder, has_key);
  if (result.outcome == Outcome::Built) {
    result.reason = reason;
  }
  if (receiver_) {
    receiver_(Key({}), builder, result);
  }
  flush_counters();
  return result;
}

std::string Cache::build_directly(std::string_view why_uncacheable,
                                  const std::function<bool()>& call) {
  const bool is_denied = settings_.mode == Mode::RequireHit;
  const os::Stopwatch watch;
  if (!is_denied && !call()) {
    return {};
  }
  const os::PreservedErrno preserved;
  const os::DeferredCancellation deferred;
  try {
    if (!is_denied) {
      count_build(watch.elapsed());
    }
    if (!why_uncacheable.empty()) {
      count_uncacheable(why_uncacheable);
      flush_counters();
    }
    const std::string_view what =
        why_uncacheable.empty() ? "it is a step of another" : why_uncacheable;
    return is_denied ? deny(concat("this build cannot be cached: ", what)).reason : std::string();
  } catch (const std::bad_alloc&) {
    return is_denied ? "require-hit" : "";
  }
}

BuildResult Cache::run_build(const LookupPlan& plan, Builder& builder, bool is_watched) {
  std::optional<Compilation>& compilation = builder.compilation();
  const bool is_first = !compilation;
  std::optional<HeaderWatch> headers;
  std::string why_outdated;
  if (is_first && is_watched && plan.request != nullptr) {
    headers.emplace(*plan.request);
    why_outdated = why_driver_changed(plan);
  }
  const CompilerTurn turn(plan);
  const os::Stopwatch watch;
  const os::Duration computed_before = os::thread_processor_time();
  const bool built = builder.build(is_first ? salt(plan) : "");
  if (plan.device != nullptr && plan.device->quirks->gains_from_parts) {
    watch_for_exit();
  }
  if (is_first) {
    compilation = {watch.elapsed(), std::move(why_outdated)};
    // Drivers compile on the calling thread. A caller's own compiler may work anywhere.
    compilation->net_time =
        plan.device != nullptr ? os::thread_processor_time() - computed_before : compilation->time;
    if (!plan.guess_for) {
      count_build(compilation->time);
    }
  }
  if (headers && compilation->why_outdated.empty()) {
    compilation->why_outdated = headers->why_outdated();
  }
  if (headers && compilation->why_outdated.empty()) {
    compilation->why_outdated = why_driver_changed(plan);
  }
  return {.outcome = built ? Outcome::Built : Outcome::BuildFailed,
          .is_outdated = !compilation->why_outdated.empty(),
          .build_time = compilation->net_time};
}

std::string Cache::salt(const LookupPlan& plan) const {
  const DeviceProfile* device = plan.device;
  if (settings_.mode == Mode::Off || device == nullptr || !device->driver ||
      !device->driver->needs_salt()) {
    return {};
  }
  return settings_.mode == Mode::Rebuild
             ? fresh_salt()
             : salt_for(*plan.request, device->identity,
                        concat(device->why_uncacheable, device->driver->unkeyed_settings(),
                               device->driver->only_for_program()));
}

void Cache::count_build(os::Duration build_time) {
  tally_.add(Counter::Builds);
  tally_.add(Counter::BuildTime, build_time);
}

void Cache::count_uncacheable(std::string_view reason) {
  tally_.add(Counter::Uncacheable);
  log::info("uncacheable: ", reason);
  report_uncacheable(may_record() ? settings_.dir : "", reason);
}

BuildResult Cache::deny(std::string_view reason) {
  BuildResult result{.outcome = Outcome::Denied,
                     .reason = concat("SYCLCACHE_MODE is require-hit, and ", reason)};
  // Whatever the log level: a program that fails seldom shows its build log.
  log::write(log::Level::Error, result.reason);
  return result;
}

bool Cache::may_write() const {
  return allows_writing(settings_.mode);
}

void Cache::note_exit() noexcept {
  pool_.note_exit();
  flush_counters();
}

void Cache::flush_counters() noexcept {
  flush_counters(std::nullopt);
}

void Cache::flush_counters(const std::optional<Tree>& tree) noexcept {
  const Counters counted = tally_.take();
  if (counted == Counters{}) {
    return;
  }
  report_counters(counted);
  if (!may_record()) {
    return;
  }
  try {
    if (tree) {
      add_to_counters(*tree, counted);
    } else {
      add_to_counters(Tree::open_or_create(settings_.dir), counted);
    }
  } catch (const std::exception& error) {
    log::debug("the counters were not saved: ", error.what());
  }
}

Cache& process_cache() {
  static Cache* const cache = create_cache();
  return *cache;
}

} // namespace syclcache
