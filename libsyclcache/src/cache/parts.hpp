#pragma once

#include "cache/cache.hpp"
#include "cache/growth.hpp"
#include "intel/cuttable.hpp"
#include "os/fork.hpp"

#include <functional>
#include <map>
#include <memory>

// Builds only those kernels of an image that a program uses.
//
// When a large DPC++ image misses, the cache defers its build, and the host gets a program behind
// which nothing has been compiled. For each kernel that the host then creates, a PartedProgram
// finds or builds a part: a cut of the image that holds the kernel and all that it reaches. A part
// goes through the cache like any request.
//
// A part's key names the whole image and a range of its kernels. The ranges form a binary tree:
//
//                   1-8
//           1-4             5-8           The part for kernel 6 is under one of
//       1-2     3-4     5-6     7-8       "6", "5-6", "5-8" and "1-8", whichever
//      1   2   3   4   5   6   7   8      order any earlier run has asked in.
//
// The first parts hold one kernel each. Every compile has a fixed cost, so later ones are taken
// from higher up the tree: see cache/growth.hpp. Such a part leaves out the kernels that the
// program has already, and its entry lists those that it holds.

namespace syclcache {

/// Gives the kernels of a deferred request their code. Any thread may call at any time.
class PartedProgram {
public:
  /// What one request through the cache has left.
  struct Code {
    BuildResult report;
    /// The API's own result, with the driver's program or its error.
    std::shared_ptr<const void> result;
    /// Whether a failure was for lack of memory or the like, so that another try may succeed.
    bool is_transient = false;

    template <class Result>
    const Result& as() const {
      return *static_cast<const Result*>(result.get());
    }
  };

  PartedProgram(const PartedProgram&) = delete;
  PartedProgram& operator=(const PartedProgram&) = delete;
  virtual ~PartedProgram() = default;

  const CuttableRequest& request() const { return *request_; }

  /// Returns whether every kernel has code now, after loading the parts that the cache has.
  bool load_all();

  /// Returns a part that holds the kernel, or the whole once there is one. If a part fails to
  /// build, it returns the whole, which may have failed too.
  Code code_for(std::size_t kernel);

  /// Loads or builds the whole. `why` completes "it was built whole, because". The outcome is kept
  /// unless the mode has denied the build, or it has failed for the moment only.
  Code whole(std::string_view why);

  /// Returns the whole if it has been asked for, and otherwise nothing.
  std::optional<Code> known_whole() const;

  /// Returns all parts so far.
  std::vector<Code> parts() const;

protected:
  /// The cache and the device's profile must outlive this object.
  PartedProgram(std::shared_ptr<const CuttableRequest> request, Cache& cache,
                const DeviceProfile& device);

  Cache& cache() const { return cache_; }
  const DeviceProfile& device() const { return device_; }

private:
  /// Takes a request for a part or for the whole through the cache.
  virtual Code fetch(const BuildRequest& request, const OnMiss& on_miss) = 0;

  Code fetch_safely(const BuildRequest& request, const OnMiss& on_miss);
  std::vector<KernelRange> ranges_with(std::size_t kernel) const;
  std::optional<KernelRange> load_part_with(std::size_t kernel);
  std::optional<KernelRange> range_to_build(std::size_t kernel) const;
  void add_part(KernelRange range, Code code, std::span<const std::size_t> kernels);
  Code fetch_whole(std::string_view why);

  std::shared_ptr<const CuttableRequest> request_;
  Cache& cache_;
  const DeviceProfile& device_;
  /// The stack that was left when the program asked for the build.
  std::size_t stack_room_;
  /// This is held during a build. The program would have waited for all of the image anyway.
  mutable os::Mutex mutex_;
  std::map<KernelRange, Code> parts_;
  /// For each kernel, its element of `parts_`, or null.
  std::vector<const Code*> part_of_;
  PartGrowth growth_;
  std::optional<Code> whole_;
};

} // namespace syclcache
