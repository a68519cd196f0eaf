// `precompile` spreads a large image over its jobs, in parts that programs find.
#include "system/parts.hpp"

namespace syclcache::test {
namespace {

Json precompile(const PartsFixture& fixture, Arguments arguments, bool is_native = false) {
  const char* api = fixture.is_level_zero() ? "level_zero" : "opencl";
  if (is_native) {
    arguments.insert(arguments.end(), {"--json", "--target", "native", "--api", api});
    return Json(
        run_ok(fixture.stack().wrap(fixture.cache.command("precompile", arguments))).output);
  }
  arguments.insert(arguments.end(), {"--ocloc", sid_ocloc(), "--target", "pvc", "--api", api});
  return fixture.cache.json("precompile", arguments);
}

} // namespace

TEST_CASE("precompile cuts one large image for all its jobs, and a program then builds nothing") {
  const auto [host, is_native] = GENERATE(table<Host, bool>({{Host::Cpu, true},
                                                             {Host::GpuOpenCl, false},
                                                             {Host::LevelZero, false},
                                                             {Host::LevelZero, true}}));
  PartsFixture fixture(host);
  CAPTURE(fixture.host);
  const std::int64_t compiled =
      precompile(fixture, {"-j2", "plain.spv"}, is_native)["compiled"].integer();
  CHECK(compiled >= 2);
  CHECK(std::ssize(parts_in(fixture.cache)) == compiled);

  const Json again = precompile(fixture, {"-j1", "plain.spv"}, is_native);
  CHECK(again["compiled"].integer() == 0);
  CHECK(again["cached"].integer() == compiled);

  fixture.cache.variables["SYCLCACHE_MODE"] = "require-hit";
  CHECK(fixture.builds_when_as_alone("image=plain.spv build" + every_kernel(3, 7)) == 0);
}

TEST_CASE("precompile keeps an image whole where parts would gain nothing, or would not do") {
  PartsFixture fixture(Host::LevelZero);
  const auto [arguments, parts] = GENERATE(table<Arguments, std::string>(
      {{{"-j1"}, "on"}, {{"-j2", "--output", "out"}, "on"}, {{"-j2"}, "off"}}));
  fixture.cache.variables["SYCLCACHE_PARTS"] = parts;
  Arguments all = arguments;
  all.emplace_back("plain.spv");
  CHECK(precompile(fixture, all)["compiled"].integer() == 1);
  CHECK(parts_in(fixture.cache).empty());

  fixture.cache.variables.clear();
  CHECK(precompile(fixture, {"-j2", "plain.spv"})["cached"].integer() == 1);
  CHECK(fixture.play("image=plain.spv build kernel=12 binary").added.builds == 0);

  const PartsFixture rebuilt(Host::LevelZero);
  CHECK(precompile(rebuilt, {"-j2", "--from-cache", "--source-dir", fixture.cache.root})["compiled"]
            .integer() == 1);
}

TEST_CASE("parts travel in a pack, and are built again from their records") {
  const PartsFixture first(Host::LevelZero);
  const std::string steps = "image=importing.spv constant=7 link=library.spv kernel=12 kernel=30";
  REQUIRE(first.play(steps).added.builds == 2);

  const PartsFixture imported(Host::LevelZero);
  first.cache.json("export", {first.cache.scratch / "parts.tar.zst"});
  imported.cache.json("import", {first.cache.scratch / "parts.tar.zst"});
  CHECK(imported.play(steps).verdict() == "hit");

  const PartsFixture rebuilt(Host::LevelZero);
  precompile(rebuilt, {"--from-cache", "--source-dir", first.cache.root});
  CHECK(parts_in(rebuilt.cache) == parts_in(first.cache));
  CHECK(rebuilt.play(steps).verdict() == "hit");

  const Json written = precompile(first, {"--from-cache", "--output", "out"});
  CHECK(written["entries"].items().empty());
  CHECK_THAT(written["omissions"].items().at(0)["reason"].text(),
             contains("needs the whole image"));
}

} // namespace syclcache::test
