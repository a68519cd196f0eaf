#include "cache/parts.hpp"

#include "cache/late_builds.hpp"
#include "os/log.hpp"
#include "os/stack.hpp"

#include <algorithm>
#include <ranges>

namespace syclcache {

PartedProgram::PartedProgram(std::shared_ptr<const CuttableRequest> request, Cache& cache,
                             const DeviceProfile& device)
    : request_(std::move(request)), cache_(cache), device_(device), stack_room_(os::stack_room()),
      part_of_(request_->kernels().size()), growth_(part_of_.size(), device.quirks->loads_slowly) {}

PartedProgram::Code PartedProgram::fetch_safely(const BuildRequest& request,
                                                const OnMiss& on_miss) {
  // Such a build is not stored, so it would be repeated in every run. In the build call it is
  // stored.
  if (on_miss.action == OnMiss::Build && device_.driver &&
      !device_.driver->why_changed(RunningDriver::Depth::Variables).empty()) {
    cache_.veto_parts(*request_, device_);
  }
  // A program may create kernels on a much smaller stack than it builds on.
  constexpr std::size_t ample_room = std::size_t{4} << 20;
  Code code;
  if (os::stack_room() < std::min(stack_room_ / 2, ample_room)) {
    os::on_large_stack([&] { code = fetch(request, on_miss); });
  } else {
    code = fetch(request, on_miss);
  }
  if (code.report.succeeded()) {
    watch_for_exit();
  }
  return code;
}

/// Returns the ranges that contain the kernel, from the root to its leaf.
std::vector<KernelRange> PartedProgram::ranges_with(std::size_t kernel) const {
  std::vector<KernelRange> ranges{request_->all_kernels()};
  while (ranges.back().size() > 1) {
    const auto [low, high] = ranges.back().halves();
    ranges.push_back(low.contains(kernel) ? low : high);
  }
  return ranges;
}

/// `kernels` are those that the part was asked to hold. One that was a hit says what it holds.
void PartedProgram::add_part(KernelRange range, Code code, std::span<const std::size_t> kernels) {
  std::vector<std::size_t> held(kernels.begin(), kernels.end());
  if (code.report.outcome == Outcome::Hit && range.size() > 1) {
    held = request_->numbers_of(std::exchange(code.report.kernels, {}));
  }
  const os::DeferredFork deferred;
  growth_.add_part(held.size(), code.report.build_time);
  const Code& part = parts_.emplace(range, std::move(code)).first->second;
  for (const std::size_t kernel : held) {
    if (part_of_[kernel] == nullptr) {
      part_of_[kernel] = &part;
    }
  }
}

/// Loads parts from the cache until the kernel has one, the smallest first. Returns the range of an
/// entry that has to be replaced, if it met one.
std::optional<KernelRange> PartedProgram::load_part_with(std::size_t kernel) {
  std::optional<KernelRange> unusable;
  const std::vector<KernelRange> ranges = ranges_with(kernel);
  for (const KernelRange range : ranges | std::views::reverse) {
    if (part_of_[kernel] != nullptr || parts_.contains(range)) {
      continue;
    }
    Code code = fetch_safely(request_->request_to_find(range), {OnMiss::Stop});
    if (code.report.succeeded()) {
      add_part(range, std::move(code), {&kernel, 1});
    } else if (code.report.needs_replacing) {
      unusable = range;
    }
  }
  return unusable;
}

/// Returns nothing if it is time for the whole. A range whose part is loaded already has left the
/// kernel out, so a smaller one is taken. A leaf never leaves it out.
std::optional<KernelRange> PartedProgram::range_to_build(std::size_t kernel) const {
  const std::optional<std::size_t> wanted = growth_.next_depth();
  if (!wanted) {
    return std::nullopt;
  }
  const std::vector<KernelRange> ranges = ranges_with(kernel);
  // A larger part would repeat what workers are building.
  const std::size_t least =
      !device_.quirks->loads_slowly && cache_.is_helped() ? PartGrowth::shared_depth : 0;
  std::size_t depth = std::min(std::max(*wanted, least), ranges.size() - 1);
  while (parts_.contains(ranges[depth])) {
    ++depth;
  }
  return ranges[depth];
}

PartedProgram::Code PartedProgram::code_for(std::size_t kernel) {
  const std::lock_guard lock(mutex_);
  if (whole_) {
    return *whole_;
  }
  std::optional<KernelRange> unusable =
      part_of_[kernel] == nullptr ? load_part_with(kernel) : std::nullopt;
  // This repeats only if another process has just stored the range's part without the kernel.
  while (part_of_[kernel] == nullptr) {
    const auto range = unusable ? std::exchange(unusable, {}) : range_to_build(kernel);
    if (!range) {
      return fetch_whole("the program uses much of it");
    }
    std::vector<std::size_t> kernels = range->kernels();
    std::erase_if(kernels, [this](std::size_t other) { return part_of_[other] != nullptr; });
    Code code =
        fetch_safely(request_->request_to_build(*range, kernels), {.whole = &request_->whole()});
    if (code.report.outcome == Outcome::Denied || code.is_transient) {
      return code;
    }
    if (!code.report.succeeded()) {
      return fetch_whole("a part of it failed to build");
    }
    add_part(*range, std::move(code), kernels);
  }
  return *part_of_[kernel];
}

bool PartedProgram::load_all() {
  const std::lock_guard lock(mutex_);
  for (std::size_t kernel = 0; kernel < part_of_.size() && !whole_; ++kernel) {
    if (part_of_[kernel] == nullptr) {
      load_part_with(kernel);
    }
    if (part_of_[kernel] == nullptr) {
      return false;
    }
  }
  return !whole_ || whole_->report.succeeded();
}

PartedProgram::Code PartedProgram::whole(std::string_view why) {
  const std::lock_guard lock(mutex_);
  return whole_ ? *whole_ : fetch_whole(why);
}

PartedProgram::Code PartedProgram::fetch_whole(std::string_view why) {
  Code code = fetch_safely(request_->whole(), {.why_whole = why});
  if (code.report.outcome == Outcome::Denied || code.is_transient) {
    return code;
  }
  if (code.report.outcome == Outcome::BuildFailed) {
    log::warning("an image whose build was deferred has failed to build. To get the error from the "
                 "build itself, set SYCLCACHE_PARTS=off.");
    cache_.veto_parts(*request_, device_);
  }
  const os::DeferredFork deferred;
  whole_ = code;
  return code;
}

std::optional<PartedProgram::Code> PartedProgram::known_whole() const {
  const std::lock_guard lock(mutex_);
  return whole_;
}

std::vector<PartedProgram::Code> PartedProgram::parts() const {
  const std::lock_guard lock(mutex_);
  const auto all = parts_ | std::views::values;
  return {all.begin(), all.end()};
}

} // namespace syclcache
