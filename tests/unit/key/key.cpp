#include "key/key.hpp"

#include "intel/code_settings.hpp"
#include "intel/targets.hpp"
#include "key/request.hpp"
#include "os/bytes.hpp"
#include "support/catch.hpp"
#include "unit/scripted_builder.hpp"

#include <set>

namespace syclcache::test {
namespace {

Digest key_with_options(const std::string& options) {
  BuildRequest request = request_number(0);
  request.options = options;
  return make_key(request, some_gpu().identity).digest();
}

std::string names_in_key(DriverFamily family, const os::Environment& variables,
                         const std::vector<std::string>& extra = {}) {
  std::vector<std::string> names;
  for (const Field& field : code_settings(family, variables, extra).values) {
    names.push_back(field.name);
  }
  return join(names, " ");
}

} // namespace

TEST_CASE("the digest is XXH3-128") {
  CHECK(Digest::of("").hex() == "99aa06d3014798d86001c324468d497f");
  CHECK(Digest::from_hex(Digest::of("x").hex()) == Digest::of("x"));
  CHECK_FALSE(Digest::from_hex("99AA06D3014798D86001C324468D497F"));
}

TEST_CASE("every part of a request and of a device changes the key") {
  using Change = std::function<void(BuildRequest&, DeviceIdentity&)>;
  const Image other = Image::owning(ImageFormat::Source, "other");
  const std::vector<Change> changes = {
      [](auto&, auto&) {},
      [](auto& request, auto&) { request.operation = Operation::Compile; },
      [&](auto& request, auto&) { request.image = other; },
      [](auto& request, auto&) { request.image = Image::owning(ImageFormat::Spirv, "other"); },
      [](auto& request, auto&) { request.options = "-g"; },
      [](auto& request, auto&) { request.constants[1] = "a"; },
      [](auto& request, auto&) { request.constants[1] = "b"; },
      [](auto& request, auto&) { request.constants[2] = "a"; },
      [&](auto& request, auto&) { request.headers = {{"a.h", other}}; },
      [&](auto& request, auto&) { request.headers = {{"b.h", other}}; },
      [](auto& request, auto&) { request.inputs = {request_number(1), request_number(2)}; },
      [](auto& request, auto&) { request.inputs = {request_number(2), request_number(1)}; },
      [](auto&, auto& device) { device.api = Api::LevelZero; },
      [](auto&, auto& device) { device.vendor = "x"; },
      [](auto&, auto& device) { device.name = "x"; },
      [](auto&, auto& device) { device.id = "x"; },
      [](auto&, auto& device) { device.architecture = "x"; },
      [](auto&, auto& device) { device.features = "x"; },
      [](auto&, auto& device) { device.driver_version = "x"; },
      [](auto&, auto& device) { device.driver_library = "x"; },
      [](auto&, auto& device) { device.compiler = "x"; },
      [](auto&, auto& device) { device.settings = {{"IGC_A", ""}}; },
      [](auto&, auto& device) { device.settings = {{"IGC_A", "B"}}; },
      [](auto&, auto& device) { device.settings = {{"IGC_AB", ""}}; },
  };
  std::set<Digest> keys;
  for (const Change& change : changes) {
    BuildRequest request = request_number(0);
    DeviceIdentity device = some_gpu().identity;
    change(request, device);
    keys.insert(make_key(request, device).digest());
  }
  CHECK(keys.size() == changes.size());
}

TEST_CASE("blanks outside quotes do not count, and order does") {
  CHECK(key_with_options("") == key_with_options("  "));
  CHECK(key_with_options("-DA=\"x y\" -DB") == key_with_options("  -DA=\"x y\"   -DB "));
  CHECK(key_with_options("-DA -DB") != key_with_options("-DB -DA"));
  CHECK(key_with_options("-D A") != key_with_options("-DA"));
  for (const char* quote : {"\"", "'", "\\\""}) {
    CHECK(key_with_options(concat("-DA=", quote, "x y", quote)) !=
          key_with_options(concat("-DA=", quote, "x  y", quote)));
  }
  CHECK(option_tokens("-a 'b c' d\\ e \"f") ==
        std::vector<std::string>{"-a", "'b c'", "d\\ e", "\"f"});
}

TEST_CASE("OpenCL, Level Zero and ocloc agree on the driver's build number") {
  CHECK(driver_build_number("26.27.039122") == "39122");
  CHECK(driver_build_number("1.15.39122") == "39122");
  // Intel's own packages add the number of a hotfix, which Level Zero leaves out.
  CHECK(driver_build_number("23.35.27191.9") == driver_build_number("1.3.27191"));
  CHECK(driver_build_number("3.1+debian").empty());
}

TEST_CASE("only the driver's own settings are in the key") {
  const os::Environment variables = {{"IGC_A", "1"},
                                     {"CL_CONFIG_B", "1"},
                                     {"POCL_EXTRA_BUILD_FLAGS", "-g"},
                                     {"POCL_CACHE_DIR", "/x"},
                                     {"NEOReadDebugKeys", "1"},
                                     {"ProductFamilyOverride", "pvc"},
                                     {"SLURM_JOB_ID", "7"},
                                     {"MINE_C", "1"}};
  CHECK(names_in_key(DriverFamily::IntelGpu, variables) == "IGC_A");
  CHECK(names_in_key(DriverFamily::IntelCpu, variables) == "CL_CONFIG_B");
  CHECK(names_in_key(DriverFamily::Pocl, variables) == "POCL_EXTRA_BUILD_FLAGS");
  CHECK(names_in_key(DriverFamily::Other, variables) == "CL_CONFIG_B IGC_A POCL_EXTRA_BUILD_FLAGS");
  CHECK(names_in_key(DriverFamily::IntelCpu, variables, {"MINE_*"}) == "CL_CONFIG_B MINE_C");
}

TEST_CASE("a debug key counts with any prefix, and together with the switch that enables it") {
  const std::string name = GENERATE("UseBindlessMode", "NEO_UseBindlessMode",
                                    "NEO_L0_UseBindlessMode", "neo.config:UseBindlessMode");
  CHECK(names_in_key(DriverFamily::IntelGpu, {{name, "1"}}) == name);
  CHECK(names_in_key(DriverFamily::IntelGpu, {{name, "1"}, {"NEOReadDebugKeys", "1"}}) ==
        name + " NEOReadDebugKeys");
}

TEST_CASE("dumps need a real build") {
  const auto gpu = [](const os::Environment& variables) {
    return code_settings(DriverFamily::IntelGpu, variables, {});
  };
  CHECK(gpu({{"IGC_ShaderDumpEnable", "1"}}).needs_real_build == "IGC_ShaderDumpEnable");
  CHECK(gpu({{"IGC_ShaderDumpEnable", "0"}}).needs_real_build.empty());
}

TEST_CASE("recorded inputs that are cut short or nested without end are refused") {
  BuildRequest link{.operation = Operation::Link, .inputs = {request_number(1)}};
  const std::string recorded = record_request(link);
  for (std::size_t size = 0; size < recorded.size(); ++size) {
    CHECK_THROWS_AS(parse_recorded_request(recorded.substr(0, size)), FormatError);
  }
  for (int depth = 0; depth < 20; ++depth) {
    link = {.operation = Operation::Link, .inputs = {link}};
  }
  CHECK_THROWS_WITH(parse_recorded_request(record_request(link)), contains("nested"));
}

} // namespace syclcache::test
