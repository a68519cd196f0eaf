#pragma once

#include "image/cutter.hpp"
#include "intel/selection.hpp"
#include "key/request.hpp"

#include <array>
#include <compare>
#include <functional>
#include <memory>
#include <optional>
#include <unordered_map>

// Decides whether a request may be built in parts, and makes the requests for those parts.
// cache/parts.hpp gives an overview.
namespace syclcache {

/// A run of an image's kernels, by their numbers. The ranges that name parts form a binary tree:
/// its root has all kernels, each range is halved, and the leaves are single kernels.
struct KernelRange {
  std::size_t first = 0;
  std::size_t end = 0;

  std::size_t size() const { return end - first; }
  bool contains(std::size_t kernel) const { return first <= kernel && kernel < end; }

  std::array<KernelRange, 2> halves() const {
    const std::size_t middle = first + (size() / 2);
    return {{{first, middle}, {middle, end}}};
  }

  std::vector<std::size_t> kernels() const;

  auto operator<=>(const KernelRange&) const = default;
};

/// A build of a large DPC++ image, or a link of one with libraries that have no kernels, which can
/// be done in parts. It owns its images, and does not change.
class CuttableRequest {
public:
  /// Holds either the request, or the reason why it must be built whole.
  struct Verdict {
    std::shared_ptr<const CuttableRequest> cuttable;
    /// This is empty too for a request that does not make an executable of SPIR-V.
    std::string why_whole;
  };

  /// Applies the rules. `device` is called only if a rule depends on the device.
  static Verdict examine(const BuildRequest& request,
                         const std::function<DeviceCapabilities()>& device);

  const BuildRequest& whole() const { return whole_; }

  /// Returns the kernels' names, in the image's order. Each is followed by a NUL.
  const std::vector<std::string_view>& kernels() const { return cutter_->survey().kernels; }
  KernelRange all_kernels() const { return {0, kernels().size()}; }
  std::optional<std::size_t> number_of(std::string_view kernel) const;
  /// Returns the numbers of those names that are kernels of the image.
  std::vector<std::size_t> numbers_of(std::span<const std::string> names) const;

  /// Returns the ranges that result from halving the image so many times, in order.
  std::vector<KernelRange> ranges_at(std::size_t depth) const;

  /// Returns whether the program may have symbols besides its kernels. Intel's GPU compiler keeps
  /// those in a further kernel of its own making, which Level Zero lists with the others.
  bool may_have_symbols() const {
    const SpirvSurvey& main = cutter_->survey();
    return main.has_variables || !main.exports.empty() || !libraries_.empty();
  }

  /// Returns a request that has the key of the range's part. It serves only to look that up.
  BuildRequest request_to_find(KernelRange range) const;

  /// Returns the request for the range's part, with these of its kernels.
  BuildRequest request_to_build(KernelRange range, std::span<const std::size_t> kernels) const;

  /// Returns a request that has the key of the entry which forbids cutting this one again.
  BuildRequest request_for_veto() const;

  /// Returns the size in bytes of the functions that the kernels reach.
  std::size_t code_size_of(std::span<const std::size_t> kernels) const {
    return cutter_->code_size_of(kernels);
  }

private:
  std::string find_main_image();
  std::string why_unsuitable(const std::function<DeviceCapabilities()>& device) const;
  std::string why_symbols_need_whole() const;

  /// Returns the request or the input that has the image with the kernels.
  BuildRequest& main_of(BuildRequest& request) const;
  BuildRequest request_named(std::string kernels) const;

  BuildRequest whole_;
  /// The position of that image among the inputs of a link.
  std::size_t main_input_ = 0;
  std::optional<SpirvCutter> cutter_;
  std::vector<SpirvSurvey> libraries_;
  std::unordered_map<std::string_view, std::size_t> numbers_;
};

} // namespace syclcache
