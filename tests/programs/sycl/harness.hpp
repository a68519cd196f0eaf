#pragma once

#include <sycl/sycl.hpp>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

/// Builds kernels, runs them and checks what they wrote. Given the argument --build-only,
/// it stops after building, which is as far as a simulated GPU can go.
class Harness {
public:
  using Executable = sycl::kernel_bundle<sycl::bundle_state::executable>;

  static constexpr std::uint32_t work_items = 64;

  explicit Harness(bool build_only) : build_only_(build_only) {}

  sycl::queue& queue() { return queue_; }
  bool build_only() const { return build_only_; }

  template <sycl::bundle_state state, typename Kernel>
  sycl::kernel_bundle<state> bundle_of() const {
    return sycl::get_kernel_bundle<state>(queue_.get_context(), {queue_.get_device()},
                                          {sycl::get_kernel_id<Kernel>()});
  }

  /// Prints how long `make_bundle` took.
  Executable timed(const auto& make_bundle) const {
    const auto start = std::chrono::steady_clock::now();
    const Executable bundle = make_bundle();
    print_time_since(start);
    for (const sycl::kernel_id& id : bundle.get_kernel_ids()) {
      bundle.get_kernel(id);
    }
    return bundle;
  }

  /// Builds as an ordinary launch does, which chooses its image by other rules than a bundle, and
  /// prints how long that took. No device takes such a work-group, so nothing runs.
  template <typename Kernel>
  void build_by_launch(const Kernel& kernel) {
    constexpr std::size_t too_many = 1 << 20;
    const auto start = std::chrono::steady_clock::now();
    try {
      queue_.parallel_for(sycl::nd_range<1>(too_many, too_many), kernel);
    } catch (const sycl::exception& error) {
      if (error.code() != sycl::errc::nd_range) {
        throw;
      }
      print_time_since(start);
      return;
    }
    throw std::runtime_error("the launch was not refused");
  }

  /// Runs the kernel, in which work-item i must compute i + N, and prints "result N". Without a
  /// bundle DPC++ builds the kernel at its launch, as it does in most programs.
  template <typename Kernel>
  void run(const Kernel& kernel, const std::optional<Executable>& bundle = std::nullopt) {
    if (build_only_) {
      if (!bundle) {
        timed([this] { return bundle_of<sycl::bundle_state::executable, Kernel>(); });
      }
      return;
    }
    using Allocator = sycl::usm_allocator<std::uint32_t, sycl::usm::alloc::shared>;
    std::vector<std::uint32_t, Allocator> out(work_items, Allocator(queue_));
    Kernel launched = kernel;
    launched.out = out.data();
    queue_.submit([&](sycl::handler& handler) {
      if (bundle) {
        handler.use_kernel_bundle(*bundle);
      }
      handler.parallel_for(sycl::nd_range<1>(work_items, 16), launched);
    });
    queue_.wait_and_throw();
    for (std::uint32_t index = 0; index < work_items; ++index) {
      if (out[index] != out[0] + index) {
        throw std::runtime_error("wrong result for work-item " + std::to_string(index));
      }
    }
    std::printf("result %u\n", out[0]);
  }

  /// Calls `work(harness, arguments)`, and returns the program's exit status.
  static int main(int argc, char** argv, const auto& work) {
    try {
      std::vector<std::string> arguments(argv + 1, argv + argc);
      Harness harness(std::erase(arguments, "--build-only") > 0);
      work(harness, arguments);
      return 0;
    } catch (const std::exception& error) {
      std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
      return 1;
    }
  }

private:
  static void print_time_since(std::chrono::steady_clock::time_point start) {
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    std::printf("built in %.3f ms\n", time.count());
  }

  bool build_only_;
  sycl::queue queue_;
};

/// The base of every kernel that Harness runs.
struct Output {
  std::uint32_t* out = nullptr;

  static std::uint32_t index_of(sycl::nd_item<1> item) {
    return static_cast<std::uint32_t>(item.get_global_id(0));
  }
};
