#include "image/cutter.hpp"
#include "support/catch.hpp"
#include "unit/spirv_modules.hpp"

namespace syclcache::test {

using namespace spirv;

TEST_CASE("a cut has its kernels, what they reach and every specialization constant") {
  const Words first = with_text({EntryPoint, KernelModel, 100}, "first");
  const Words second = with_text({EntryPoint, KernelModel, 101}, "second");
  // Each instruction comes with the kernels that need it: 1 for the first and 2 for the second.
  const std::pair<int, Words> instructions[] = {
      {3, {Capability, 6}},
      {1, first},
      {2, second},
      {2, {ExecutionMode, 101, SubgroupSize, 16}},
      {1, with_text({Name, 110}, "a value in the first kernel, with a name that is long enough to "
                                 "make room for all ids")},
      {2, with_text({Name, 102}, "callee")},
      {3, {Decorate, 53, SpecId, 7}},
      {2, {Decorate, 52, ConstantDecoration}},
      {3, {TypeInt, 50, 32, 0}},
      {2, {Constant, 50, 51, 1234}},
      {2, {Variable, 50, 52, CrossWorkgroup, 51}},
      {3, {SpecConstant, 50, 53, 5}},
      {0, {Constant, 50, 54, 4321}},
      {1, {Function, 50, 100, 0, 50}},
      // A number that happens to be a function's id does not pull that in.
      {1, {Load, 50, 110, 53, 101}},
      {1, {FunctionEnd}},
      {2, {Function, 50, 101, 0, 50}},
      {2, {FunctionCall, 50, 111, 102}},
      {2, {FunctionEnd}},
      {2, {Function, 50, 102, 0, 50}},
      {2, {Load, 50, 112, 52}},
      {2, {FunctionCall, 50, 113, 102}},
      {2, {FunctionEnd}},
      {0, {Function, 50, 103, 0, 50}},
      {0, {FunctionEnd}}};
  const auto module_for = [&](int kernels) {
    std::vector<Words> kept;
    for (const auto& [users, words] : instructions) {
      if (kernels == 0 || (users & kernels) != 0) {
        kept.push_back(words);
      }
    }
    return module_of(kept);
  };
  const std::string whole = module_for(0);
  const SpirvCutter cutter(whole);
  REQUIRE(cutter.survey().obstacle.empty());
  CHECK(cutter.survey().kernels == std::vector<std::string_view>{"first", "second"});
  CHECK(cutter.cut({{0}}) == module_for(1));
  CHECK(cutter.cut({{1}}) == module_for(2));
  CHECK(cutter.cut({{1, 0}}) == module_for(3));
}

TEST_CASE("the cutter names what keeps it from cutting") {
  const auto [declarations, functions, obstacle] =
      GENERATE(table<std::vector<Words>, std::vector<Words>, std::string>(
          {{{{Variable, 1, 9, CrossWorkgroup}}, {}, "a variable that can be written"},
           {{{Capability, 5603}}, {}, "function pointers"},
           {{{Capability, 4242}}, {}, "capability 4242"},
           {{with_text({ExtInstImport, 2}, "OpenCL.DebugInfo.100")}, {}, "debugging"},
           {{{Line, 2, 1, 1}}, {}, "debugging"},
           {{{75, 2}}, {}, "does not know, number 75"},
           {{}, {{Function, 1, 9, 0, 1}, {9999}, {FunctionEnd}}, "does not know, number 9999"},
           {{},
            {{Function, 1, 9, 0, 1}, {FunctionCall, 1, 10, 11}, {FunctionEnd}},
            "a function is missing"},
           {{}, {{Function, 1, 100, 0, 1}, {FunctionEnd}}, "defined twice"},
           {{}, {{Function, 1, 9, 0, 1}}, "cut short"},
           {{}, {{TypeInt, 9, 32, 0}}, "out of place"},
           {{{TypeInt, 200, 32, 0}}, {}, "out of bounds"}}));
  CHECK_THAT(SpirvCutter(kernels(16, declarations, functions)).survey().obstacle,
             contains(obstacle));
}

TEST_CASE("a group of decorations loses the targets that are cut away") {
  const Words decoration = {Decorate, 8, ConstantDecoration};
  const std::string whole = kernels(16, {decoration,
                                         {DecorationGroup, 8},
                                         {GroupDecorate, 8, 9, 100, 101},
                                         {Variable, 1, 9, CrossWorkgroup}});
  const SpirvCutter cutter(whole);
  REQUIRE(cutter.survey().obstacle.empty());
  CHECK(cutter.cut({{0}}) ==
        kernels(1, {decoration, {DecorationGroup, 8}, {GroupDecorate, 8, 100}}));
}

TEST_CASE("a module that claims billions of ids is not cut") {
  std::string spirv = kernels(16);
  spirv.replace(12, 4, bytes_of(UINT32_MAX));
  CHECK_THAT(SpirvCutter(spirv).survey().obstacle, contains("out of proportion"));
}

TEST_CASE("constant and work-group variables may be in several parts") {
  const std::string spirv = kernels(16, {{Decorate, 8, ConstantDecoration},
                                         {Variable, 1, 8, CrossWorkgroup},
                                         {Variable, 1, 9, Workgroup}});
  CHECK(SpirvCutter(spirv).survey().obstacle.empty());
}

} // namespace syclcache::test
