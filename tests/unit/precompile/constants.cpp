#include "config/units.hpp"
#include "os/text.hpp"
#include "precompile/inputs.hpp"
#include "support/catch.hpp"

using namespace syclcache;
using enum ScalarKind;
using test::contains;

namespace {

std::string encoded(std::string_view text, ScalarKind kind, std::size_t size) {
  return to_hex(encode_constant(text, {kind, size}));
}

ConstantTexts parsed(const std::vector<std::string>& words) {
  return parse_constant_assignments(words);
}

} // namespace

TEST_CASE("a constant's text becomes the bytes that a program would pass") {
  CHECK(encoded("true", Bool, 1) == "01");
  CHECK(encoded("0", Bool, 1) == "00");
  CHECK(encoded("258", Integer, 4) == "02010000");
  CHECK(encoded("255", Integer, 1) == "ff");
  CHECK(encoded("-128", Integer, 1) == "80");
  CHECK(encoded("-9223372036854775808", Integer, 8) == "0000000000000080");
  CHECK(encoded("1", Float, 4) == "0000803f");
  CHECK(encoded("-2.5", Float, 8) == "00000000000004c0");
  CHECK(encoded("0x3c00", Float, 2) == "003c");
}

TEST_CASE("a value that does not fit its constant is refused") {
  for (const char* text : {"256", "-129", "0x100", "1.5", "", "-", "0x", "true", "1 "}) {
    CHECK_THROWS_WITH(encoded(text, Integer, 1), contains("an integer of 8 bits"));
  }
  CHECK_THROWS_WITH(encoded("2", Bool, 1), contains("true or false"));
  CHECK_THROWS_AS(encoded("1e99", Float, 4), InvalidValue);
  CHECK_THROWS_AS(encoded("1.5f", Float, 4), InvalidValue);
  CHECK_THROWS_AS(encoded("1.5", Float, 2), InvalidValue);
  CHECK_THROWS_AS(encoded("1", Integer, 16), InvalidValue);
}

TEST_CASE("constants are set as ID=VALUE, once each") {
  CHECK(parsed({"3=64", "0=-1"}) == ConstantTexts{{0, "-1"}, {3, "64"}});
  for (const char* word : {"3", "=1", "x=1", "4294967296=1"}) {
    CHECK_THROWS_WITH(parsed({word}), contains("ID=VALUE"));
  }
  CHECK_THROWS_WITH(parsed({"3=1", "3=2"}), contains("twice"));
}
