#include "cache/growth.hpp"

#include <algorithm>
#include <bit>

namespace syclcache {
namespace {

/// The fixed time of a compile is at most about this on Intel's drivers.
constexpr std::chrono::milliseconds max_fixed_time{35};
/// The fixed times may add this share to the time for the whole image.
constexpr double allowed_overhead = 0.12;
/// Single kernels may use this share of that allowance. The rest is for the parts that follow.
constexpr double share_for_singles = 0.8;
/// A program that has used one kernel in this many is likely to use most of the others.
constexpr std::size_t kernels_per_single = 6;
/// Each part costs every later run a load. So an image gets about one part for this many kernels,
/// or else as many parts as no run would notice.
constexpr std::size_t kernels_per_part = 4;
constexpr std::size_t unnoticed_parts = 12;
/// Where the whole follows them, single kernels are compiled twice. They may add this share.
constexpr double allowed_repetition = 0.12;
/// This many parts cost a later run little even on a driver that loads slowly.
constexpr std::size_t few_parts = 4;

} // namespace

void PartGrowth::add_part(std::size_t kernels, os::Duration build_time) {
  // The first part's time may include the compiler's start, so it counts only until there is
  // another.
  if (++parts_ == 2) {
    measured_parts_ = measured_kernels_ = 0;
    measured_time_ = {};
  }
  ++measured_parts_;
  measured_kernels_ += kernels;
  measured_time_ += build_time;
  shortest_time_ = std::min(shortest_time_, build_time);
}

/// Even a part of the smallest kernel spends about 30% of its time on that kernel.
os::Duration PartGrowth::fixed_time() const {
  return std::clamp<os::Duration>(shortest_time_ / 10 * 7, os::Duration(1), max_fixed_time);
}

/// Estimates the time for all kernels of the image, in units of the fixed time.
double PartGrowth::time_for_image() const {
  const double for_kernels = (std::chrono::duration<double>(measured_time_) / fixed_time()) -
                             static_cast<double>(measured_parts_);
  return std::max(for_kernels, 0.0) * static_cast<double>(kernel_count_) /
         static_cast<double>(std::max<std::size_t>(measured_kernels_, 1));
}

std::optional<std::size_t> PartGrowth::next_depth() const {
  // The first few kernels come singly whatever they cost, so that there is something to go by.
  if (parts_ < std::clamp<std::size_t>(kernel_count_ / 16, 1, few_parts)) {
    return single_kernel;
  }
  const auto parts = static_cast<double>(parts_);
  const double for_image = time_for_image();
  const double affordable =
      std::min(allowed_overhead * for_image,
               static_cast<double>(std::max(kernel_count_ / kernels_per_part, unnoticed_parts)));
  const bool may_be_single =
      parts < affordable * share_for_singles && parts_ * kernels_per_single < kernel_count_;
  if (!loads_slowly_) {
    const auto left = static_cast<std::size_t>(std::max(affordable - parts, 1.0));
    return may_be_single ? single_kernel
                         : std::min<std::size_t>(std::bit_width(left) - 1, shared_depth);
  }
  const double for_single = 1 + (for_image / static_cast<double>(kernel_count_));
  if ((parts + 1) * for_single <= allowed_repetition * for_image ||
      (may_be_single && parts_ < few_parts)) {
    return single_kernel;
  }
  return parts_ <= few_parts ? std::optional<std::size_t>(0) : std::nullopt;
}

} // namespace syclcache
