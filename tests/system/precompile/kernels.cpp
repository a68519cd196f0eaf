// --kernel chooses what `precompile` builds and what `inspect` shows.
#include "support/client.hpp"
#include "system/ocloc.hpp"
#include "system/parts.hpp"

namespace syclcache::test {
namespace {

using Texts = std::vector<std::string>;

Json precompile_for_pvc(const Cache& cache, Arguments arguments, const char* api = "level_zero") {
  arguments.insert(arguments.end(), {"--ocloc", sid_ocloc(), "--target", "pvc", "--api", api});
  return cache.json("precompile", arguments);
}

Texts kernels_in(const Json& report) {
  Texts kernels;
  for (const Json& entry : report["entries"].items()) {
    kernels.push_back(entry["kernel"].text());
  }
  std::ranges::sort(kernels);
  return kernels;
}

} // namespace

TEST_CASE("precompile --kernel builds just the parts with those kernels, and a run finds them") {
  PartsFixture fixture(GENERATE(Host::LevelZero, Host::GpuOpenCl));
  const char* api = fixture.is_level_zero() ? "level_zero" : "opencl";
  const Arguments chosen = {"-j1", "--kernel", "k3", "--kernel", "K22", "plain.spv"};
  CHECK(kernels_in(precompile_for_pvc(fixture.cache, chosen, api)) == Texts{"K22", "K30", "K31"});
  CHECK(parts_in(fixture.cache) == Texts{"21 of 24", "22-24 of 24", "3 of 24"});
  CHECK(fixture.play("image=plain.spv build kernel=33 kernel=22 kernel=30").added.builds == 0);

  const Json fewer = precompile_for_pvc(fixture.cache, {"--kernel", "K32", "plain.spv"}, api);
  CHECK(fewer["cached"].integer() == 1);
  CHECK(fewer["compiled"].integer() == 0);
  CHECK(fixture.play("image=plain.spv build kernel=21").added.builds == 1);
}

TEST_CASE("precompile --kernel takes the whole where parts are off, or the whole is cached") {
  PartsFixture fixture(Host::LevelZero);
  fixture.cache.variables["SYCLCACHE_PARTS"] = "off";
  const Arguments chosen = {"--kernel", "K22", "plain.spv", test_program("add_seven.spv")};
  const Json whole = precompile_for_pvc(fixture.cache, chosen);
  CHECK(kernels_in(whole) == Texts{"K22"});
  CHECK(whole["entries"].items().at(0)["kernel_count"].integer() == 24);

  fixture.cache.variables.clear();
  CHECK(precompile_for_pvc(fixture.cache, chosen)["cached"].integer() == 1);
  CHECK(parts_in(fixture.cache).empty());

  const PartsFixture rebuilt(Host::LevelZero);
  precompile_for_pvc(rebuilt.cache,
                     {"--kernel", "K22", "--from-cache", "--source-dir", fixture.cache.root});
  CHECK(parts_in(rebuilt.cache) == Texts{"3 of 24"});
  CHECK(rebuilt.play("image=plain.spv build kernel=22").added.builds == 0);
}

TEST_CASE("precompile --kernel chooses among the records and the steps of a profile") {
  PartsFixture fixture(Host::LevelZero);
  fixture.cache.variables["SYCLCACHE_AHEAD"] = "0";
  const std::string link = "image=importing.spv link=library.spv";
  REQUIRE(fixture.play(link + " kernel=12").added.builds == 1);
  REQUIRE(fixture.play(link + " kernel=30").added.builds == 1);
  for (Arguments source : {Arguments{"--from-cache"}, Arguments{"--used", "parts_level_zero"}}) {
    source.emplace_back("--dry-run");
    CHECK(kernels_in(precompile_for_pvc(fixture.cache, source)) == Texts{"K12", "K30"});
    source.insert(source.end(), {"--kernel", "K30"});
    CHECK(kernels_in(precompile_for_pvc(fixture.cache, source)) == Texts{"K30"});
  }
}

TEST_CASE("precompile --kernel searches source by its recorded kernels, or else by its text") {
  const Setup setup;
  setup.scratch.write("a.cl", "kernel void alpha(global int* out) { *out = 1; } // not beta\n");
  setup.scratch.write("b.cl", "kernel void beta(global int* out) { *out = 2; }\n");
  run_ok(setup.precompile({"--kernel", "ALPHA", "a.cl", "b.cl"}));
  CHECK(setup.compilations().size() == 1);
  run_ok(setup.precompile({"b.cl"}));
  const Arguments recorded = {"--json", "--dry-run", "--from-cache", "--kernel", "beta"};
  CHECK(kernels_in(Json(run_ok(setup.precompile(recorded, "dg1")).output)) == Texts{"beta"});
}

TEST_CASE("precompile, inspect and list mean the same by --kernel") {
  const Cache cache;
  const std::string program = test_program("forms_per_kernel");
  const Json report = precompile_for_pvc(cache, {"--kernel", "stir<2U>", program});
  CHECK(kernels_in(report) == Texts{"Stir<2u>"});
  CHECK(cache.entries().size() == 1);
  CHECK(cache.json("list", {"--kernel", "stir<2U>"})["entries"].items().size() == 1);

  const Json found = cache.json("inspect", {"--kernel", "stir<2U>", "--target", "pvc", "--api",
                                            "opencl", "--extract", "out", program});
  REQUIRE(found["images"].items().size() == 1);
  CHECK(found["images"].items()[0]["demangled_kernels"].dump() == R"(["Stir<2u>"])");
  CHECK(found["forecasts"].items().at(0)["builds"].items().size() == 1);
  CHECK(files_under(cache.scratch / "out").size() == 2);

  const Arguments shared_image = {"--kernel", "Stir<3", test_program("forms_stripped")};
  CHECK_THAT(expect_success(cache.cli("inspect", shared_image)).output,
             contains("Stir<3u>") && !contains("Stir<1u>") && contains("and 2 others") &&
                 contains("3 kernels, 1 of them chosen"));
}

TEST_CASE("a kernel that needs no build is a match, and is reported without the others") {
  const Cache cache;
  const Json report = precompile_for_pvc(
      cache, {"--kernel", "Stir", test_program("forms_aot_pvc"), test_program("demanding")});
  CHECK(report["entries"].items().empty());
  REQUIRE(report["omissions"].items().size() == 2);
  CHECK_THAT(report["omissions"].dump(), !contains("demanding"));
}

TEST_CASE("a text that is in no kernel's name is refused before anything is built") {
  const Setup setup;
  const Arguments arguments = {"--kernel", "compute", "--kernel", "\033typo",
                               test_program("add_seven.spv")};
  setup.check_refused(setup.precompile(arguments), "no kernel has '\\x1btypo' in its name");
  setup.check_refused(setup.command("inspect", arguments), "no kernel has '\\x1btypo'");
}

TEST_CASE("a text that is not found comes with the file that could not be searched") {
  const Setup setup;
  setup.scratch.write("app/program", read_file(test_program("forms_per_kernel")));
  setup.scratch.write("app/cut.syclbin", "\x10\xff\x10\xad");
  const Arguments arguments = {"--kernel", "kmeans", "app"};
  const std::string cause = "But app/cut.syclbin was left out: it is cut short";
  setup.check_refused(setup.precompile(arguments), cause);
  setup.check_refused(setup.command("inspect", arguments), cause);
}

TEST_CASE("an exported function is no kernel") {
  const Setup setup;
  const std::string program = test_program("library_user");
  CHECK_THAT(expect_success(setup.cli("inspect", {program})).output, contains("Exports"));
  const Arguments arguments = {"--kernel", "add_in_library", program};
  setup.check_refused(setup.precompile(arguments), "no kernel has");
  setup.check_refused(setup.command("inspect", arguments), "no kernel has");
}

} // namespace syclcache::test
