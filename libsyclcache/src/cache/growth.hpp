#pragma once

#include "os/clock.hpp"

#include <cstddef>
#include <optional>

namespace syclcache {

/// Chooses how large the next part of an image should be.
///
/// A part of one kernel wastes nothing on kernels that are never used, but every part costs the
/// compiler a fixed time. So a program gets single kernels for as long as those fixed times add up
/// to little beside the time for the whole image, which is estimated from the parts so far. Then
/// the parts grow, until the last one takes all that is left.
///
/// On a driver that loads slowly, a dozen parts would be felt in every later run. There the single
/// kernels are followed by the whole image, which later runs find first.
///
/// A hit counts as the build that made its entry. Processes that ask for the same kernels therefore
/// choose the same parts, and share the work of building them.
class PartGrowth {
public:
  PartGrowth(std::size_t kernel_count, bool loads_slowly)
      : kernel_count_(kernel_count), loads_slowly_(loads_slowly) {}

  /// Notes a part that the program has got, with its number of kernels.
  void add_part(std::size_t kernels, os::Duration build_time);

  /// Returns how often the image is halved for the next part. 0 means all that is left of it, and
  /// `single_kernel` is more than any image allows. Nothing means that the whole should be built.
  std::optional<std::size_t> next_depth() const;

  static constexpr std::size_t single_kernel = 64;
  /// The smallest part after single kernels is an eighth of the image. A program and the workers
  /// that build ahead of it share an image out in such parts.
  static constexpr std::size_t shared_depth = 3;

private:
  double time_for_image() const;
  os::Duration fixed_time() const;

  std::size_t kernel_count_;
  bool loads_slowly_;
  std::size_t parts_ = 0;
  os::Duration shortest_time_ = os::Duration::max();
  /// These three sum up the parts that the estimate rests on.
  std::size_t measured_parts_ = 0;
  std::size_t measured_kernels_ = 0;
  os::Duration measured_time_{};
};

} // namespace syclcache
