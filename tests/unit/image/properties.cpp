#include "intel/device_image.hpp"
#include "support/catch.hpp"
#include "unit/binaries.hpp"

namespace syclcache::test {

using namespace std::string_literals;

namespace {

/// From DPC++ 2025.3, for a kernel with reqd_work_group_size(2, 4, 8), reqd_sub_group_size(16),
/// and a specialization constant of the type struct { char; double; short; }.
constexpr std::string_view from_dpcpp = R"([SYCL/devicelib req mask]
DeviceLibReqMask=1|0
[SYCL/device requirements]
aspects=2|gAAAAAAAAAgBAAAA
reqd_sub_group_size=1|16
reqd_work_group_size_uint64_t=2|ADAAAAAAAAACAAAAAAAAAQAAAAAAAAAACAAAAAAAAAA
work_group_num_dim=1|3
[SYCL/specialization constants]
uid0a8036957b095742____ZL2sp=2|AGAAAAAAAAAAAAAAAAAAAEAAAAQAAAAAIAAAAgAAAAgAAAAAQAAAAIAAAAw/////SAAAAYAAAAA
[SYCL/specialization constants default values]
all=2|ADAAAAAAAAQAAAAAAAAAAAAAAAAAAAAQDAAAAAAAAAA
[SYCL/kernel param opt]
_ZTSZZ4mainENKUlRN4sycl3_V17handlerEE_clES2_E1A=2|CAAAAAAAAAgA
[SYCL/imported symbols]
_Z7outsidei=1|1
[SYCL/misc properties]
optLevel=1|2
)";

ImagePointer image_with(const PropertySets& sets) {
  return make_device_image({.bytes = module_of({}), .properties = sets});
}

} // namespace

TEST_CASE("byte arrays are spelt as DPC++ spells them") {
  const auto [digits, bytes, unused_bits] = GENERATE(table<std::string, std::string, unsigned>({
      {"oBAAAAAAAAQauRXZs91ZwV3XwZ3Y", "intel_gpu_pvc", 0},
      {"4BAAAAAAAAQauRXZs91ZwV3X0dGbsBH", "intel_gpu_tgllp", 0},
      {"gAAAAAAAAAwAAAAA", "\3\0\0\0"s, 0},
      {"CAAAAAAAAAAA", "\0"s, 6},
      {"AAAAAAAAAAA", "", 0},
  }));
  const std::string text = "[s]\np=2|" + digits + '\n';
  const property read = read_property_text(text).at(0).properties.at(0);
  CHECK(std::get<std::string>(read.value) == bytes);
  CHECK(read.unused_bits == unused_bits);
  CHECK(write_property_text({{"s", {{"p", bytes, unused_bits}}}}) == text);
}

TEST_CASE("every byte survives at every position") {
  std::string bytes;
  for (int count = 0; count < 3 * 257; ++count) {
    bytes += static_cast<char>(count % 257);
    const PropertySets sets = read_property_text(write_property_text({{"s", {{"p", bytes}}}}));
    REQUIRE(std::get<std::string>(sets.at(0).properties.at(0).value) == bytes);
  }
}

TEST_CASE("a property file is written back as it was") {
  const std::string text = GENERATE(as<std::string>(), from_dpcpp, "",
                                    "[z]\nb=1|4294967295\na|@[]=1|0\n[empty]\n[a]\n[z]\nb=1|1\n");
  CHECK(write_property_text(read_property_text(text)) == text);
}

TEST_CASE("a property file may have passed through an editor") {
  CHECK(write_property_text(read_property_text("\xef\xbb\xbf[s]\r\n\r\n  a = 1|2 \r\nb=1|3")) ==
        "[s]\na=1|2\nb=1|3\n");
}

TEST_CASE("a malformed line is named") {
  const auto [line, reason] = GENERATE(table<std::string, std::string>({
      {"[open", "brackets"},
      {"[]", "brackets"},
      {"name", "name=type|value"},
      {"name=1", "name=type|value"},
      {"=1|1", "name=type|value"},
      {"a=3|1", "the type '3'"},
      {"a=1|", "not a number"},
      {"a=1|-1", "not a number"},
      {"a=1|4294967296", "not a number"},
      {"a=2|AAAAAAAAAAA=", "'=' is not one of"},
      {"a=2|AAAA", "too short"},
      {"a=2|AAAAAAAAAAAAA", "middle of a byte"},
      {"a=2|AAAAAAAAAA/", "middle of a byte"},
      {"a=2|oBAAAAAAAAQauRXZ", "claims 104 bits but has 32"},
      {"a=2|AAAAAAAAAAAA", "claims 0 bits but has 8"},
      {"a=2|//////////P", "claims 18446744073709551615 bits"},
      {"a\0=1|1"s, "UTF-8"},
      {"\x1b[2J", "'\\x1b[2J'"},
  }));
  const std::string text = "[s]\n\n" + line + '\n';
  CHECK_THROWS_WITH(read_property_text(text), contains("line 3 ") && contains(reason));
  CHECK_THROWS_WITH(read_property_text("a=1|1"), contains("before the first [set]"));
}

TEST_CASE("what would be read back differently is not written") {
  for (const std::string& name : {""s, "a=b"s, "a\nb"s, "[a"s, " a"s, "a\0"s}) {
    CHECK_THROWS_AS(write_property_text({{"s", {{name, 1U}}}}), FormatError);
  }
  CHECK_THROWS_AS(write_property_text({{"a]\n[b", {}}}), FormatError);
  CHECK_THROWS_AS(write_property_text({{"s", {{"p", "x"s, 8}}}}), FormatError);
  CHECK_THROWS_AS(write_property_text({{"s", {{"p", ""s, 1}}}}), FormatError);
}

TEST_CASE("DPC++'s requirements are understood") {
  const Requirements needs = image_with(read_property_text(from_dpcpp))->requirements;
  CHECK(needs.aspects == std::vector<std::uint32_t>{6});
  CHECK(needs.sub_group_size == 16U);
  CHECK(needs.work_group_size == std::array<std::uint64_t, 3>{8, 4, 2});
}

TEST_CASE("malformed requirements are refused when the image is made") {
  const std::vector<property> malformed{
      {"compile_target", 1U},
      {"compile_target", "intel_gpu_pvc\0"s},
      {"aspects", "12345"s},
      {"aspects", packed({1}), 3},
      {"reqd_sub_group_size", 0U},
      {"reqd_sub_group_size", packed({8, 16})},
      {"reqd_work_group_size", packed({1, 1, 1, 1})},
      {"reqd_work_group_size", ""s},
      {"reqd_work_group_size_uint64_t", packed({1, 1, 1})},
      {"reqd_work_group_size_uint64_t", packed<std::uint64_t>({1, 0, 1})},
  };
  for (const property& entry : malformed) {
    CHECK_THROWS_WITH(image_with({{"SYCL/device requirements", {entry}}}), contains(entry.name));
  }
  CHECK_THROWS_WITH(image_with({{"SYCL/devicelib metadata", {{"bfloat16", 2U}}}}),
                    contains("bfloat16"));
  CHECK_THROWS_WITH(image_with({{"s", {{"p", 1U}}}, {"s", {{"p", 2U}}}}), contains("twice"));
  for (const std::string& triples : {""s, packed({0, 0}), packed({0, 0, 0}), packed({0, 0, 9})}) {
    CHECK_THROWS_WITH(image_with({{"SYCL/specialization constants", {{"c", triples}}}}),
                      contains("'c'"));
  }
}

TEST_CASE("a named constant is split into its scalars, without the padding") {
  const ImagePointer image = image_with(read_property_text(from_dpcpp));
  const std::string name = "uid0a8036957b095742____ZL2sp";
  CHECK(split_named_constant(*image, name, "a.......bbbbbbbbcc......") ==
        Constants{{0, "a"}, {1, "bbbbbbbb"}, {2, "cc"}});
  CHECK(split_named_constant(*image, "other", "x").empty());
  CHECK_THROWS_WITH(split_named_constant(*image, name, "a.......bbbbbbbbcc"),
                    contains("has 24 bytes, and the value has 18"));
}

} // namespace syclcache::test
