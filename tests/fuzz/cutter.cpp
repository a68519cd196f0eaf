// The input is one SPIR-V module.
#include "image/cutter.hpp"
#include "fuzz/harness/target.hpp"
#include "image/spirv.hpp"

#include <numeric>

namespace syclcache::fuzz {
namespace {

void check_cut(const SpirvCutter& cutter, std::string_view whole,
               const std::vector<std::size_t>& kernels) {
  const std::string part = cutter.cut(kernels);
  expect(part.size() <= whole.size(), "a cut is no larger than its module");
  expect(accepts([&] { check_spirv_lengths(part); }), "a cut ends with a whole function");
  std::vector<std::string> names;
  names.reserve(kernels.size());
  for (const std::size_t kernel : kernels) {
    names.emplace_back(cutter.survey().kernels[kernel]);
  }
  expect(spirv_kernel_names(part) == names, "a cut has just the kernels that were asked for");

  // A cut keeps its module's ids, which may be too sparse for it to be cut again.
  const SpirvCutter again(part);
  if (again.survey().obstacle.empty()) {
    std::vector<std::size_t> all(kernels.size());
    std::iota(all.begin(), all.end(), 0);
    expect(again.code_size_of(all) == cutter.code_size_of(kernels),
           "a cut has all that its kernels call");
  } else {
    expect(again.survey().obstacle.ends_with("out of proportion to its size"),
           "a cut is well formed");
  }
}

void fuzz_cutter(std::string_view input) {
  const SpirvCutter cutter(input);
  const std::size_t count = cutter.survey().kernels.size();
  if (!cutter.survey().obstacle.empty() || count == 0) {
    return;
  }
  check_cut(cutter, input, {0});
  if (count > 2) {
    check_cut(cutter, input, {count / 2, count - 1});
  }
}

const FuzzTarget cutter_target("cutter", fuzz_cutter);

} // namespace
} // namespace syclcache::fuzz
