#pragma once

#include "os/text.hpp"
#include "unit/binaries.hpp"

#include <cstring>

// Assembles small modules with kernels, for the tests of the cutter and of parts. They are well
// formed as far as the cutter looks, but no driver would take them.
namespace syclcache::test::spirv {

using Words = std::vector<std::uint32_t>;

enum Opcode : std::uint32_t {
  Name = 5,
  Line = 8,
  ExtInstImport = 11,
  EntryPoint = 15,
  ExecutionMode = 16,
  Capability = 17,
  TypeInt = 21,
  Constant = 43,
  SpecConstant = 50,
  Function = 54,
  FunctionEnd = 56,
  FunctionCall = 57,
  Variable = 59,
  Load = 61,
  Decorate = 71,
  DecorationGroup = 73,
  GroupDecorate = 74,
};

enum Operand : std::uint32_t {
  KernelModel = 6,
  SpecId = 1,
  ConstantDecoration = 22,
  Linkage = 41,
  Export = 0,
  Import = 1,
  Workgroup = 4,
  CrossWorkgroup = 5,
  SubgroupSize = 35,
  Float64 = 10,
};

inline Words with_text(Words before, std::string_view text, const Words& after = {}) {
  const std::size_t start = before.size();
  before.resize(start + (text.size() / 4) + 1);
  std::memcpy(&before[start], text.data(), text.size());
  before.insert(before.end(), after.begin(), after.end());
  return before;
}

inline std::string kernel_name(std::size_t number) {
  return concat("_ZTSk", number);
}

/// Returns a module whose kernel N is the empty function with the id 100 + N.
inline std::string kernels(std::uint32_t count, const std::vector<Words>& declarations = {},
                           const std::vector<Words>& more_functions = {}) {
  std::vector<Words> all;
  all.reserve(count);
  for (std::uint32_t number = 0; number < count; ++number) {
    all.push_back(with_text({EntryPoint, KernelModel, 100 + number}, kernel_name(number)));
  }
  all.insert(all.end(), declarations.begin(), declarations.end());
  for (std::uint32_t number = 0; number < count; ++number) {
    all.insert(all.end(), {{Function, 1, 100 + number, 0, 1}, {FunctionEnd}});
  }
  all.insert(all.end(), more_functions.begin(), more_functions.end());
  return module_of(all);
}

} // namespace syclcache::test::spirv
