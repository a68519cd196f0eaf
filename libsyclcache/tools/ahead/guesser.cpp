#include "ahead/guesser.hpp"

#include "admin/part_names.hpp"
#include "cache/growth.hpp"
#include "os/text.hpp"
#include "precompile/jobs.hpp"
#include "precompile/parts.hpp"

#include <algorithm>
#include <fstream>
#include <numeric>

namespace syclcache {
namespace {

/// Guesses that the program has not used may be at most so many, and so many more for each of its
/// misses and each guess that it has used.
constexpr std::size_t blind_guesses_at_first = 2;
constexpr std::size_t blind_guesses_per_need = 2;
/// The same holds for the rest of a run that the profile has recorded, and that is being repeated.
constexpr std::size_t informed_guesses_at_first = 32;
constexpr std::size_t informed_guesses_per_need = 4;

/// A lead costs time and memory even if the cache has its builds, so their number is bounded too.
constexpr std::size_t leads_at_first = 256;
constexpr std::size_t leads_per_need = 16;

/// Unused guesses may be this many times as large as what the program has needed before no further
/// neighbour is begun.
constexpr std::uint64_t size_of_guesses_per_need = 4;

/// Where a load is slow, only the whole of an image is built ahead, and only once the program has
/// used this many of its kernels. Later runs would load the whole in place of a few small parts.
constexpr std::size_t kernels_before_whole = 3;

/// Returns the files that a process has mapped as code.
std::vector<std::string> code_files_of(pid_t process) {
  std::ifstream maps(concat("/proc/", process, "/maps"));
  std::vector<std::string> files;
  for (std::string line; std::getline(maps, line);) {
    const std::size_t path = line.find('/');
    if (path != std::string::npos && line.find(" r-xp ") < path &&
        std::ranges::count(files, line.substr(path)) == 0) {
      files.push_back(line.substr(path));
    }
  }
  return files;
}

std::uint64_t size_in(std::string_view description) {
  return parse_unsigned(description.substr(description.rfind(' ') + 1)).value_or(0);
}

/// Returns the positions below `count` in the order in which a program is likely to reach them,
/// given those that it has used. Those behind it count as three times as far away.
std::vector<std::size_t> nearest_first(std::size_t count, std::span<const std::size_t> used) {
  const auto last = static_cast<std::ptrdiff_t>(used.back());
  const std::ptrdiff_t stride =
      used.size() > 1 ? last - static_cast<std::ptrdiff_t>(used[used.size() - 2]) : 0;
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t position) {
    const std::ptrdiff_t distance = static_cast<std::ptrdiff_t>(position) - last;
    return std::pair(std::abs(distance) * (distance * stride < 0 ? 3 : 1), distance < 0);
  });
  return order;
}

/// Returns text that a step and a request have in common if they build the same code in any way.
std::string code_in(const Fields& key) {
  return concat(admin::main_image_of(key), ' ', admin::describe_part(key));
}

} // namespace

Guesser::Guesser(const Cache& cache, Run& run, const Destination& destination, BuildTest is_missing)
    : cache_(cache), run_(run), destination_(destination), is_missing_(std::move(is_missing)),
      profile_(read_profile(cache.stores(), run.facts.program).value_or(Profile())) {
  // The pool may have saved this very run already, which predicts nothing.
  std::erase_if(profile_.steps,
                [&run](const ProfileStep& step) { return step.last_asked == run.facts.start; });
  steps_.resize(profile_.steps.size());
  for (std::size_t number = 0; number < steps_.size(); ++number) {
    const ProfileStep& step = profile_.steps[number];
    index_.by_request.emplace(request_digest(step.key), number);
    index_.by_image.emplace(code_in(decode_fields(step.key)), number);
    for (const std::string& kernel : step.kernels) {
      index_.by_kernel.emplace(kernel, number);
    }
  }
}

void Guesser::add_opened_image(BuildRequest whole) {
  PredictedBuild build{.destination = &destination_, .request = std::move(whole)};
  const auto is_the_same = [digest = request_digest(build.request)](const OpenedImage& other) {
    return request_digest(other.whole.request) == digest;
  };
  if (auto request =
          std::ranges::any_of(opened_, is_the_same) ? nullptr : cuttable_form_of(build)) {
    opened_.push_front({std::move(build), std::move(request)});
  }
}

/// Reads the program's files, unless the image is among those known or no file has been added.
void Guesser::read_images_if_new(std::string_view description) {
  if (images_ && images_->position_of(description)) {
    return;
  }
  std::vector<std::string> files = code_files_of(run_.process);
  std::ranges::sort(files);
  if (files.empty() || std::ranges::includes(mapped_files_, files)) {
    return;
  }
  mapped_files_ = files;
  std::vector<FoundImage> found = images_in(files);
  if (images_ && found.size() == images_->images().size()) {
    return;
  }
  for (const FoundImage& image : found) {
    run_.add_file_with_images(image.file);
  }
  images_ = std::make_unique<DpcppForecast>(std::move(found), destination_, run_.facts.environment);
  neighbours_.assign(images_->images().size(), std::nullopt);
  used_images_.clear();
}

std::optional<std::size_t> Guesser::find_step(const SeenRequest& seen, const Fields& key) {
  if (const auto found = index_.by_request.find(request_digest(seen.key));
      found != index_.by_request.end()) {
    return found->second;
  }
  // On another GPU the options differ. Each step stands for one request.
  if (const auto found = index_.by_image.find(code_in(key)); found != index_.by_image.end()) {
    return index_.by_image.extract(found).mapped();
  }
  // In another version of the program the images differ.
  const auto position = images_ ? images_->position_of(admin::main_image_of(key)) : std::nullopt;
  std::vector<std::string> kernels =
      position ? images_->images()[*position].entries : std::vector<std::string>();
  if (const auto part = admin::origin_of_part(key)) {
    const bool is_opened = !opened_.empty() && !opened_.front().used.empty();
    kernels = {is_opened
                   ? std::string(opened_.front().request->kernels()[opened_.front().used.back()])
                   : ""};
  }
  for (const std::string& kernel : kernels) {
    if (const auto found = index_.by_kernel.find(kernel); found != index_.by_kernel.end()) {
      return found->second;
    }
  }
  return std::nullopt;
}

void Guesser::follow(const SeenRequest& seen) {
  const Fields key = decode_fields(seen.key);
  const std::string_view image = admin::main_image_of(key);
  if (unused_.erase(request_digest(seen.key)) > 0 || seen.is_miss) {
    ++needs_;
    size_of_needs_ += size_in(image);
  }
  const auto part = admin::origin_of_part(key);
  if (seen.is_miss) {
    // The key of a part names the whole image, of which the program is building only a little.
    size_of_last_miss_ = part ? 0 : size_in(image);
  }
  if (seen.is_miss && image.starts_with(name_of(ImageFormat::Spirv))) {
    read_images_if_new(image);
  }
  if (const auto position = images_ ? images_->position_of(image) : std::nullopt;
      position && (used_images_.empty() || used_images_.back() != *position)) {
    used_images_.push_back(*position);
    neighbours_[*position].emplace();
    const std::vector<PredictedBuild> expected = images_->builds_for(*position);
    options_seen_ = {expected.empty() ? "" : canonical_options(expected.front().request.options),
                     std::string(value_of(key, key_field::options))};
  }
  const auto opened = std::ranges::find_if(opened_, [image](const OpenedImage& next) {
    return admin::main_image_of(
               decode_fields(make_key(next.whole.request, TargetIdentity{}).encoded())) == image;
  });
  if (part && opened != opened_.end()) {
    opened_.splice(opened_.begin(), opened_, opened);
    // The name of a single kernel's part starts with its number, counted from 1.
    const auto number = parse_unsigned(part->kernels.substr(0, part->kernels.find(' ')));
    if (number && *number - 1 < opened->request->kernels().size()) {
      opened->used.push_back(*number - 1);
    }
  }
  const std::optional<std::size_t> step = find_step(seen, key);
  last_step_ = step ? step : last_step_;
  has_left_profile_ = seen.is_miss ? !step : has_left_profile_;
}

void Guesser::catch_up() {
  for (const SeenRequest& seen : run_.requests_from(requests_followed_)) {
    ++requests_followed_;
    follow(seen);
  }
}

bool Guesser::is_within(std::size_t at_first, std::size_t for_each_request) const {
  return unused_.size() < at_first + (for_each_request * needs_);
}

/// Returns true once a guess has been chosen.
bool Guesser::offer(Lead& lead, const std::function<Builds()>& work_out) {
  if (!lead) {
    if (run_.has_ended || leads_worked_out_ >= leads_at_first + (leads_per_need * needs_)) {
      return false;
    }
    ++leads_worked_out_;
    lead = work_out();
  }
  for (auto build = lead->begin(); build != lead->end();) {
    const Digest request = request_digest(build->request);
    if (guessed_.contains(request) || run_.has_asked_for(request) || !is_missing_(*build)) {
      build = lead->erase(build);
    } else if (passed_over_ == nullptr && image_size(build->request) <= 2 * size_of_last_miss_) {
      // The program is going to be ready for its very next build before a worker has done that. It
      // would then wait, and leave its own core idle.
      passed_over_ = &*lead;
      ++build;
    } else {
      chosen_ = std::move(*build);
      lead->erase(build);
      return true;
    }
  }
  return false;
}

/// Offers either the steps that were recorded together with the one that the program has reached,
/// or all others.
bool Guesser::offer_from_profile(bool same_run) {
  const std::size_t first = last_step_ ? *last_step_ + 1 : 0;
  for (std::size_t count = 0; count < steps_.size(); ++count) {
    const std::size_t number = (first + count) % steps_.size();
    const ProfileStep& step = profile_.steps[number];
    const auto work_out = [&] {
      std::vector<PredictedBuild> builds =
          predict_step(step,
                       {cache_, destination_, run_.facts.environment, run_.facts.program,
                        run_.facts.working_folder},
                       images_.get())
              .builds;
      add_compiles_for_links(builds);
      return Builds(builds.rbegin(), builds.rend());
    };
    const bool is_of_run = last_step_ && step.last_asked == profile_.steps[*last_step_].last_asked;
    if (is_of_run == same_run && offer(steps_[number], work_out)) {
      return true;
    }
  }
  return false;
}

bool Guesser::offer_from_opened_images() {
  for (OpenedImage& image : opened_) {
    if (destination_.device.is_intel_cpu_runtime) {
      if (image.used.size() >= kernels_before_whole &&
          offer(image.entire, [&image] { return Builds{image.whole}; })) {
        return true;
      }
      continue;
    }
    const std::vector<KernelRange> ranges = image.request->ranges_at(PartGrowth::shared_depth);
    std::vector<std::size_t> used_ranges{0};
    for (const std::size_t kernel : image.used) {
      used_ranges.push_back(std::ranges::upper_bound(ranges, kernel, {}, &KernelRange::end) -
                            ranges.begin());
    }
    std::vector<std::size_t> order = nearest_first(ranges.size(), used_ranges);
    // The program is taking the kernels of the nearest one singly, so that comes last.
    std::ranges::rotate(order, order.begin() + 1);
    for (const std::size_t number : order) {
      const KernelRange range = ranges[number];
      const auto work_out = [&] {
        std::vector<std::size_t> kernels = range.kernels();
        std::erase_if(kernels,
                      [&](std::size_t kernel) { return std::ranges::count(image.used, kernel); });
        return kernels.empty() ? Builds()
                               : Builds{build_of_part(image.whole, *image.request, range, kernels)};
      };
      if (offer(image.parts[range], work_out)) {
        return true;
      }
    }
  }
  return false;
}

Guesser::Builds Guesser::builds_of_neighbour(std::size_t position) {
  std::vector<PredictedBuild> wholes = images_->builds_for(position);
  Builds builds;
  for (PredictedBuild& whole : wholes) {
    if (whole.request.image && canonical_options(whole.request.options) == options_seen_.first) {
      whole.request.options = options_seen_.second;
    }
    const bool wants_parts = cache_.settings().parts && !destination_.device.is_intel_cpu_runtime;
    if (const auto request =
            wants_parts && is_missing_(whole) ? cuttable_form_of(whole) : nullptr) {
      for (const KernelRange range : request->ranges_at(PartGrowth::shared_depth)) {
        builds.push_back(build_of_part(whole, *request, range, range.kernels()));
      }
    } else {
      std::vector<PredictedBuild> steps{whole};
      add_compiles_for_links(steps);
      builds.insert(builds.end(), steps.rbegin(), steps.rend());
    }
  }
  return builds;
}

bool Guesser::offer_from_neighbours() {
  std::uint64_t unused_size = 0;
  for (const auto& [request, size] : unused_) {
    unused_size += size;
  }
  if (used_images_.empty() || unused_size > size_of_guesses_per_need * size_of_needs_) {
    return false;
  }
  const std::vector<FoundImage>& images = images_->images();
  std::set<std::string_view> files;
  for (const std::size_t position : used_images_) {
    files.insert(images[position].file);
  }
  return std::ranges::any_of(nearest_first(images.size(), used_images_), [&](std::size_t position) {
    return files.contains(images[position].file) &&
           offer(neighbours_[position], [&] { return builds_of_neighbour(position); });
  });
}

std::optional<PredictedBuild> Guesser::next() {
  catch_up();
  passed_over_ = nullptr;
  chosen_.reset();
  const bool has_chosen =
      (is_within(informed_guesses_at_first, informed_guesses_per_need) &&
       offer_from_profile(true)) ||
      (has_left_profile_ && is_within(blind_guesses_at_first, blind_guesses_per_need) &&
       (offer_from_opened_images() || offer_from_neighbours() || offer_from_profile(false)));
  if (!has_chosen && passed_over_ != nullptr) {
    chosen_ = std::move(passed_over_->front());
    passed_over_->pop_front();
  }
  if (chosen_) {
    chosen_->program = run_.facts.program;
    guessed_.insert(request_digest(chosen_->request));
    unused_[request_digest(chosen_->request)] = image_size(chosen_->request);
  }
  return std::move(chosen_);
}

} // namespace syclcache
