#include "ahead/recorder.hpp"

#include "admin/own_store.hpp"
#include "image/spirv.hpp"
#include "os/log.hpp"
#include "precompile/recorded/profile.hpp"
#include "store/layout.hpp"
#include "store/size_limit.hpp"

#include <algorithm>

namespace syclcache {
namespace {

constexpr os::Duration max_step_age = std::chrono::days(30);

void add_kernels_of(const BuildRequest& request, std::vector<std::string>& kernels) {
  if (request.image && request.image->format() == ImageFormat::Spirv) {
    std::ranges::move(spirv_kernel_names(request.image->bytes()), std::back_inserter(kernels));
  }
  for (const BuildRequest& input : request.inputs) {
    add_kernels_of(input, kernels);
  }
}

} // namespace

ProfileRecorder::ProfileRecorder(const Cache& cache, const RunFacts& run)
    : cache_(cache), run_{run.program, {run.executable}}, start_(run.start) {}

void ProfileRecorder::add(const std::string& key, std::string_view record) {
  if (run_.steps.size() >= max_profile_steps || !requests_.insert(request_digest(key)).second) {
    return;
  }
  has_news_ = true;
  incomplete_.push_back(run_.steps.size());
  ProfileStep& step = run_.steps.emplace_back(ProfileStep{.key = key, .last_asked = start_});
  if (record.size() <= max_step_record_size &&
      size_of_records_ + record.size() <= max_profile_size) {
    step.record = record;
    size_of_records_ += record.size();
  }
}

void ProfileRecorder::remove(std::string_view key) {
  has_news_ |= failed_.insert(request_digest(key)).second;
}

/// Warm runs write nothing, so only its entry's date shows that they still ask for a step.
bool ProfileRecorder::is_outdated(const ProfileStep& step) const {
  const auto is_recent = [this](os::Time time) { return start_ - time <= max_step_age; };
  if (is_recent(step.last_asked)) {
    return false;
  }
  const auto entry = os::status_of(entry_path(cache_.settings().dir, Digest::of(step.key)));
  return !entry || !is_recent(entry->modified);
}

void ProfileRecorder::add_file(const std::string& path) {
  if (std::ranges::count(run_.files, path) == 0) {
    run_.files.push_back(path);
    has_news_ = true;
  }
}

bool ProfileRecorder::complete(ProfileStep& step) try {
  const auto summary = find_summary(cache_, Digest::of(step.key));
  // The entry's record is compressed, so one of this size would not fit.
  if (step.record.empty() && summary && summary->inputs_size <= max_step_record_size / 2 &&
      size_of_records_ + summary->inputs_size <= max_profile_size) {
    std::string record = record_of(step, cache_);
    size_of_records_ += record.size();
    step.record = record.size() <= max_step_record_size ? std::move(record) : "";
  }
  std::vector<std::string> kernels = summary ? summary->details.kernels : step.kernels;
  if (kernels.empty() && !step.record.empty()) {
    add_kernels_of(parse_recorded_request(step.record), kernels);
  }
  step.kernels = sample_of_kernels(kernels);
  return summary.has_value();
} catch (const std::runtime_error& error) {
  log::debug("a step of the profile is incomplete: ", error.what());
  return true;
}

void ProfileRecorder::save() noexcept try {
  has_news_ = false;
  std::erase_if(incomplete_, [this](std::size_t index) { return complete(run_.steps[index]); });
  const Settings& settings = cache_.settings();
  const auto tree = Tree::open(settings.dir);
  if (run_.steps.empty() || !tree || !tree->is_marked() ||
      !check_root(settings.dir, StoreAccess::Writable)) {
    return;
  }
  Profile older = read_profile(cache_.stores(), run_.program).value_or(Profile());
  std::erase_if(older.steps, [this](const ProfileStep& step) { return is_outdated(step); });
  Profile profile = run_;
  profile.merge_older(older);
  std::erase_if(profile.steps, [this](const ProfileStep& step) {
    return failed_.contains(request_digest(step.key));
  });
  write_profile(*tree, profile, adopt_limit(*tree, proposed_limit(settings)));
} catch (const std::exception& error) {
  log::warning("the profile of ", run_.program, " was not saved: ", error.what());
}

std::optional<EntrySummary> find_summary(const Cache& cache, const Digest& key) {
  for (const Store* store : cache.stores()) {
    if (auto entry = admin::describe_entry(store->root(), {key}); entry && entry->summary) {
      return std::move(entry->summary);
    }
  }
  return std::nullopt;
}

} // namespace syclcache
