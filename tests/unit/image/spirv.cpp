#include "image/spirv.hpp"
#include "os/bytes.hpp"
#include "support/catch.hpp"
#include "unit/binaries.hpp"

#include <vector>

namespace syclcache::test {

using test::module_of;
using namespace std::string_literals;

namespace {

enum Opcode : std::uint32_t {
  EntryPoint = 15,
  TypeBool = 20,
  TypeInt = 21,
  TypeFloat = 22,
  SpecConstantTrue = 48,
  SpecConstantFalse = 49,
  SpecConstant = 50,
  Function = 54,
  Decorate = 71,
  DecorationGroup = 73,
  GroupDecorate = 74,
};
constexpr std::uint32_t spec_id = 1;
constexpr std::uint32_t kernel_model = 6;

enum Type : std::uint32_t { Bool = 100, Int8, Int32, Int64, Float32 };

std::string module_with_constants() {
  return module_of({{Decorate, 1, spec_id, 10},
                    {Decorate, 2, spec_id, 20},
                    {Decorate, 3, spec_id, 30},
                    {Decorate, 4, spec_id, 40},
                    {Decorate, 5, spec_id, 50},
                    {TypeBool, Bool},
                    {TypeInt, Int8, 8, 0},
                    {TypeInt, Int64, 64, 0},
                    {TypeFloat, Float32, 32},
                    {SpecConstantTrue, Bool, 1},
                    {SpecConstantFalse, Bool, 2},
                    {SpecConstant, Int8, 3, 7},
                    {SpecConstant, Int64, 4, 1, 2},
                    {SpecConstant, Float32, 5, 0x3f800000},
                    {SpecConstant, Int8, 6, 9}});
}

} // namespace

TEST_CASE("SPIR-V is known by a whole header") {
  CHECK(is_spirv(module_of({})));
  CHECK_FALSE(is_spirv(module_of({}).substr(0, 19)));
  CHECK_FALSE(is_spirv("kernel void compute(global int* out) {}"));
}

TEST_CASE("the kernels are the entry points of the kernel model") {
  const std::string spirv = module_of({{EntryPoint, kernel_model, 1, 0x64636261, 0, 9},
                                       {EntryPoint, 0, 2, 'v'},
                                       {EntryPoint, kernel_model, 3, 'z'}});
  CHECK(spirv_kernel_names(spirv) == std::vector<std::string>{"abcd", "z"});
}

TEST_CASE("a default has the size of its constant") {
  Constants defaults;
  for (const auto& [id, constant] : spirv_constants(module_with_constants())) {
    if (constant.default_value) {
      defaults[id] = *constant.default_value;
    }
  }
  CHECK(defaults ==
        Constants{
            {10, "\1"}, {20, "\0"s}, {30, "\7"}, {40, "\1\0\0\0\2\0\0\0"s}, {50, "\0\0\x80\x3f"s}});
}

TEST_CASE("only a value that is certain to equal the default leaves the key") {
  const std::string spirv = module_with_constants();
  CHECK(canonical_constants(spirv, {{10, "\xff"}, {20, "\0"s}, {30, "\7"}}).empty());
  CHECK(canonical_constants(spirv, {{20, "\x80"}}) == Constants{{20, "\1"}});

  const Constants kept = {{10, "\0"s}, {20, "\0\0\0\0"s}, {30, "\x08"}, {99, "\7"}};
  CHECK(canonical_constants(spirv, kept) == kept);
  CHECK(canonical_constants("not a module", kept) == kept);
}

TEST_CASE("an id that several constants share has a default only if they agree") {
  const std::uint32_t second_type = GENERATE(Int32, Float32);
  const std::uint32_t second_value = GENERATE(5, 6);
  const std::string spirv = module_of({{Decorate, 9, spec_id, 1},
                                       {DecorationGroup, 9},
                                       {GroupDecorate, 9, 1, 2, 3},
                                       {TypeInt, Int32, 32, 0},
                                       {TypeFloat, Float32, 32},
                                       {SpecConstant, Int32, 1, 5},
                                       {SpecConstant, second_type, 2, second_value},
                                       {SpecConstant, Int32, 3, 5}});
  const bool agree = second_type == Int32 && second_value == 5;
  CHECK(canonical_constants(spirv, {{1, "\5\0\0\0"s}}).empty() == agree);
}

TEST_CASE("nothing after the start of the first function is read") {
  const std::string zero_length = "\0\0\0\0"s;
  CHECK(spirv_kernel_names(module_of({{Function, 1, 2, 0, 3}}) + zero_length).empty());
  CHECK_THROWS_AS(spirv_kernel_names(module_of({}) + zero_length), FormatError);
}

TEST_CASE("a malformed declaration is a format error") {
  const std::string whole = module_with_constants();
  CHECK_THROWS_AS(spirv_constants(whole.substr(0, whole.size() - 1)), FormatError);
  CHECK_THROWS_AS(spirv_constants(module_of({{Decorate, 1, spec_id}})), FormatError);
  CHECK_THROWS_AS(
      spirv_constants(module_of({{TypeInt, Int64, 64, 0}, {SpecConstant, Int64, 1, 5}})),
      FormatError);
  CHECK_THROWS_AS(spirv_kernel_names(module_of({{EntryPoint, kernel_model, 1, 0x64636261}})),
                  FormatError);
}

} // namespace syclcache::test
