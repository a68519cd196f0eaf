#include "os/file.hpp"
#include "precompile/driver_parity.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

#include <filesystem>

using namespace syclcache;

TEST_CASE("ocloc finds the same libraries in whichever folder it runs, and no config file") {
  const OclocEnvironment result =
      ocloc_environment({{"LD_LIBRARY_PATH", "igc:/lib:$ORIGIN"}, {"NEOReadDebugKeys", "1"}}, {});
  CHECK(result.variables ==
        os::Environment{{"LD_LIBRARY_PATH", os::absolute_path("igc") + ":/lib:$ORIGIN"},
                        {"NEO_CACHE_PERSISTENT", "0"}});
}

TEST_CASE("a colon in the working folder's path does not split a folder that ocloc searches") {
  const test::Scratch scratch;
  scratch.write("a:b/igc/libigc.so", "");
  const std::filesystem::path before = std::filesystem::current_path();
  std::filesystem::current_path(scratch / "a:b");
  const std::string list =
      ocloc_environment({{"LD_LIBRARY_PATH", "igc"}}, {}).variables["LD_LIBRARY_PATH"];
  const bool leads_there = std::filesystem::exists(list + "/libigc.so");
  std::filesystem::current_path(before);
  CHECK_THAT(list, Catch::Matchers::StartsWith("/") && !test::contains(":"));
  CHECK(leads_there);
}

TEST_CASE("ocloc sees the settings that are in the key, and no others that change code") {
  const std::vector<std::string> extra_names = {"SITE_TUNING"};
  const OclocEnvironment result = ocloc_environment({{"PATH", "/bin"},
                                                     {"IGC_EnableDPEmulation", "1"},
                                                     {"NEO_FP64_EMULATION", "1"},
                                                     {"NEO_CACHE_PERSISTENT", "1"},
                                                     {"SITE_TUNING", "fast"}},
                                                    extra_names);
  CHECK(result.variables == os::Environment{{"PATH", "/bin"},
                                            {"IGC_EnableDPEmulation", "1"},
                                            {"NEO_CACHE_PERSISTENT", "0"}});
  CHECK(result.settings == Fields{{"IGC_EnableDPEmulation", "1"}});
  CHECK(result.left_out == std::vector<std::string>{"NEO_FP64_EMULATION", "SITE_TUNING"});
}
