// mixed_kernels FAMILY COUNT SEED: runs COUNT of a family's kernels, chosen and ordered by the
// seed, and prints a checksum of what each has computed. Each family is an image of its own,
// because each requires another size of work-groups:
//   plain     local memory, sub-groups, reductions, constant tables, constants and printf
//   bfloat16  the same, and it needs a link with DPC++'s library
//   assert    the same, with an assert
//   global    the same, and all kernels add to one device_global
#include <sycl/sycl.hpp>

#include <algorithm>
#include <array>
#include <cassert>
#include <cstdint>
#include <cstdio>
#include <random>
#include <string>
#include <utility>
#include <vector>

namespace experimental = sycl::ext::oneapi::experimental;

enum class Family : std::uint8_t { Plain, Bfloat16, Assert, Global };
enum class Feature : std::uint8_t {
  Local,
  GroupLocal,
  SubGroup,
  Reduction,
  Table,
  Constant,
  Print,
  Atomic
};

constexpr std::size_t feature_count = 8;
constexpr std::size_t kernel_count = 2 * feature_count;
constexpr std::size_t work_items = 64;

constexpr std::size_t group_size_of(Family family) {
  return std::size_t{8} << static_cast<int>(family);
}

constexpr sycl::specialization_id<std::uint32_t> addend(5);
constexpr std::uint32_t primes[] = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53};
static experimental::device_global<std::uint32_t> total;

template <Family family, std::uint32_t number>
struct Mixed {
  static constexpr auto feature = static_cast<Feature>(number % feature_count);
  static constexpr std::size_t group_size = group_size_of(family);
  using Atomic =
      sycl::atomic_ref<std::uint32_t, sycl::memory_order::relaxed, sycl::memory_scope::device>;

  std::uint32_t* out;
  sycl::local_accessor<std::uint32_t> shared;

  /// Passes each work-item's value to its neighbour.
  static std::uint32_t rotate(const sycl::nd_item<1>& item, std::uint32_t value,
                              const auto& memory) {
    memory[item.get_local_id(0)] = value;
    sycl::group_barrier(item.get_group());
    return memory[(item.get_local_id(0) + 1) % group_size];
  }

  std::uint32_t apply_feature(const sycl::nd_item<1>& item, std::uint32_t value) const {
    if constexpr (feature == Feature::Local) {
      return rotate(item, value, shared);
    } else if constexpr (feature == Feature::GroupLocal) {
      using Array = std::uint32_t[group_size];
      std::uint32_t* memory =
          *sycl::ext::oneapi::group_local_memory_for_overwrite<Array>(item.get_group());
      return rotate(item, value, memory);
    } else if constexpr (feature == Feature::SubGroup) {
      return sycl::permute_group_by_xor(item.get_sub_group(), value, 1);
    } else if constexpr (feature == Feature::Reduction) {
      return sycl::reduce_over_group(item.get_group(), value, sycl::plus<>());
    } else if constexpr (feature == Feature::Table) {
      return primes[value % std::size(primes)];
    } else if constexpr (feature == Feature::Print) {
      static const __attribute__((opencl_constant)) char format[] = "the device prints %u\n";
      if (item.get_global_id(0) == 1) {
        experimental::printf(format, value);
      }
    } else if constexpr (feature == Feature::Atomic) {
      Atomic(out[work_items]) += value;
    }
    return value;
  }

  [[sycl::reqd_work_group_size(group_size)]] void operator()(sycl::nd_item<1> item,
                                                             sycl::kernel_handler handler) const {
    const auto index = static_cast<std::uint32_t>(item.get_global_id(0));
    std::uint32_t value = apply_feature(item, index * (number + 1));
    if constexpr (feature == Feature::Constant) {
      value += handler.get_specialization_constant<addend>();
    }
    if constexpr (family == Family::Bfloat16) {
      value =
          static_cast<std::uint32_t>(sycl::ext::oneapi::bfloat16(static_cast<float>(value + 1001)));
    } else if constexpr (family == Family::Assert) {
      assert(value < 1'000'000);
    } else if constexpr (family == Family::Global) {
      value += index == 0 ? Atomic(total.get()) += number : 0;
    }
    out[index] = value;
  }
};

namespace {

using Launcher = void (*)(sycl::queue&, std::uint32_t*);

template <Family family, std::uint32_t number>
void launch(sycl::queue& queue, std::uint32_t* out) {
  constexpr std::size_t group_size = group_size_of(family);
  queue.submit([out](sycl::handler& handler) {
    if (Mixed<family, number>::feature == Feature::Constant) {
      handler.set_specialization_constant<addend>(number);
    }
    handler.parallel_for(sycl::nd_range<1>(work_items, group_size),
                         Mixed<family, number>{out, {group_size, handler}});
  });
}

template <Family family, std::uint32_t... numbers>
std::vector<Launcher> launchers_of(std::integer_sequence<std::uint32_t, numbers...> /*all*/) {
  return {launch<family, numbers>...};
}

std::vector<Launcher> launchers_of(const std::string& family) {
  constexpr auto all = std::make_integer_sequence<std::uint32_t, kernel_count>();
  if (family == "plain" || family == "bfloat16") {
    return family == "plain" ? launchers_of<Family::Plain>(all)
                             : launchers_of<Family::Bfloat16>(all);
  }
  return family == "assert" ? launchers_of<Family::Assert>(all) : launchers_of<Family::Global>(all);
}

} // namespace

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    std::vector<Launcher> launchers = launchers_of(arguments.at(0));
    std::shuffle(launchers.begin(), launchers.end(), std::mt19937(std::stoul(arguments.at(2))));
    launchers.resize(std::min<std::size_t>(std::stoul(arguments[1]), kernel_count));

    sycl::queue queue;
    using Allocator = sycl::usm_allocator<std::uint32_t, sycl::usm::alloc::shared>;
    for (const Launcher launcher : launchers) {
      std::vector<std::uint32_t, Allocator> out(work_items + 1, Allocator(queue));
      launcher(queue, out.data());
      queue.wait_and_throw();
      std::uint32_t checksum = 0;
      for (const std::uint32_t value : out) {
        checksum = (checksum * 31) + value;
      }
      std::printf("checksum %u\n", checksum);
      std::fflush(stdout);
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "mixed_kernels: %s\n", error.what());
    return 1;
  }
}
