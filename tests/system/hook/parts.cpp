// Images that are built in parts must look to their host as they do alone.
#include "system/parts.hpp"
#include "intel/options.hpp"
#include "store/entry.hpp"
#include "support/paths.hpp"
#include "support/random.hpp"

namespace syclcache::test {
namespace {

using Texts = std::vector<std::string>;

Host each_current_host() {
  return GENERATE(Host::Cpu, Host::GpuOpenCl, Host::LevelZero);
}

/// Has spirv-val check the module that each of the cache's parts was built from.
void check_parts_are_valid(const Cache& cache) {
  const std::string validator = concat(paths::rig_dir, "/spirv/bin/spirv-val");
  need_installed(validator);
  for (const ListedEntry& entry : cache.entries()) {
    const BuildRequest request = parse_recorded_request(read_recorded_inputs(
        *os::File::open(entry.path, os::Links::Refuse), entry.size, *Digest::from_hex(entry.key)));
    for (const BuildRequest& module :
         request.inputs.empty() ? std::vector{request} : request.inputs) {
      if (module.part) {
        CAPTURE(module.part->kernels);
        run_ok(clean_command(cache.scratch,
                             {validator, cache.scratch.write("part.spv", module.image->bytes())}));
      }
    }
  }
}

} // namespace

TEST_CASE("a build compiles nothing, and a kernel compiles only itself", "[asan]") {
  const PartsFixture fixture(GENERATE(Host::Cpu, Host::GpuOpenCl, Host::Leo, Host::OldOpenCl,
                                      Host::LevelZero, Host::OldLevelZero));
  const std::string references = fixture.is_level_zero() ? "" : " references origin";
  CHECK(fixture.builds_when_as_alone("image=plain.spv constant=100 build info kernel=99 kernel=22" +
                                     references + " kernel=22 info") == 1);
  CHECK(parts_in(fixture.cache) == Texts{"3 of 24"});
}

TEST_CASE("a link with a library is built in parts", "[asan]") {
  const PartsFixture fixture(GENERATE(Host::Cpu, Host::GpuOpenCl, Host::Leo, Host::LevelZero));
  const std::string queries = fixture.is_level_zero() ? "" : " info references";
  // The CPU runtime compiles both inputs before it is asked for the link.
  CHECK(fixture.builds_when_as_alone("image=importing.spv constant=100 link=library.spv kernel=22" +
                                     queries) == (fixture.host == Host::Cpu ? 3 : 1));
  CHECK(parts_in(fixture.cache) == Texts{"3 of 24"});
}

TEST_CASE("parts grow, and a second run finds them in any order") {
  PartsFixture fixture(each_current_host());
  const std::int64_t builds =
      fixture.play("image=table.spv build" + every_kernel(0, 5)).added.builds;
  CHECK(builds > 1);
  CHECK(builds <= 12);
  std::size_t kernels = 0;
  for (const Json& entry : fixture.cache.json("list")["entries"].items()) {
    kernels += entry["kernels"].items().size();
  }
  CHECK(kernels == 24);
  check_parts_are_valid(fixture.cache);

  fixture.cache.variables["SYCLCACHE_MODE"] = "require-hit";
  const std::string other_order = "image=table.spv build" + every_kernel(17, 7);
  CHECK(fixture.play(other_order).result.output == fixture.play_bare(other_order));
  if (!fixture.is_level_zero()) {
    CHECK(fixture.play("image=table.spv build all").result.output ==
          fixture.play_bare("image=table.spv build all"));
  }
}

TEST_CASE("processes that start together build each part once") {
  const PartsFixture fixture(Host::LevelZero);
  const Arguments program = fixture.program("image=plain.spv build" + every_kernel(0, 5));
  for (const os::ProcessResult& result :
       run_together(std::vector(4, fixture.cache.run_command(fixture.stack(), program)))) {
    expect_success(result);
  }
  const Stats stats = fixture.cache.stats();
  CHECK(stats.builds == std::ssize(fixture.cache.entries()));
  CHECK(stats.hits == 3 * stats.builds);
}

TEST_CASE("an OpenCL call that needs the whole gets it, and it is used first from then on") {
  const Host host = GENERATE(Host::Cpu, Host::GpuOpenCl);
  const auto [steps, reason] = GENERATE(table<std::string, std::string>(
      {{"image=table.spv build kernel=12 log references binary kernel=13 references", "its log"},
       {"image=table.spv build all", "all of its kernels"},
       {"image=importing.spv link=library.spv kernel=12 binary origin info references",
        "its binary"}}));
  const PartsFixture fixture(host);
  fixture.builds_when_as_alone(steps);
  CHECK_THAT(why_whole(fixture.cache), contains(reason));
  const std::size_t entries = fixture.cache.entries().size();
  fixture.play(steps.substr(0, steps.find(' ', steps.find(' ') + 1)) + " kernel=30");
  CHECK(fixture.cache.entries().size() == entries);
}

TEST_CASE("a Level Zero call that needs the whole gets it", "[asan]") {
  const PartsFixture fixture(Host::LevelZero);
  const std::string calls[] = {"log",          "info",    "binary",     "global",   "function",
                               "dynamic-link", "inspect", "debug-info", "translate"};
  // Each call is the first on a module of its own, and another constant makes that miss.
  std::string steps = "image=table.spv";
  for (std::size_t index = 0; index < std::size(calls); ++index) {
    steps += concat(" constant=", index + 1, " build ", calls[index], " kernel=12 drop release");
  }
  CHECK(fixture.builds_when_as_alone(steps) == std::ssize(calls));
  CHECK(parts_in(fixture.cache).empty());
}

TEST_CASE("a program in parts and its kernels can be released in any order", "[asan]") {
  const PartsFixture fixture(each_current_host());
  fixture.builds_when_as_alone(
      fixture.is_level_zero() ? "image=plain.spv build kernel=12 kernel=30 drop release log"
                              : "image=plain.spv build kernel=12 kernel=30 release again drop");
}

TEST_CASE("the layer gives back every part that it takes from the driver", "[asan]") {
  const PartsFixture fixture(Host::Cpu);
  for (const char* steps : {"image=plain.spv build kernel=12 kernel=30 release drop",
                            "image=importing.spv link=library.spv kernel=12 binary kernel=13"}) {
    Arguments program = fixture.program(steps);
    program.insert(program.begin(), {"sh", "-c", R"(OPENCL_LAYERS="$0:$OPENCL_LAYERS" exec "$@")",
                                     test_program("libcounting_layer.so")});
    CHECK_THAT(fixture.cache.run_ok(fixture.stack(), program).errors,
               contains("references left: 0 to programs, 0 to kernels"));
  }
}

TEST_CASE("a program in parts can be built again, and for several GPUs", "[asan]") {
  PartsFixture fixture(Host::GpuOpenCl);
  fixture.cache.variables["CreateMultipleRootDevices"] = "2";
  CHECK(fixture.builds_when_as_alone("image=plain.spv build info kernel=12 build references") == 1);
  CHECK(fixture.builds_when_as_alone("image=plain.spv device=1 build kernel=12") == 0);
  CHECK(fixture.builds_when_as_alone(
            "image=plain.spv device=0 build device=1 build kernel=13 info") == 1);
  CHECK_THAT(why_whole(fixture.cache), contains("built a second time"));
}

TEST_CASE(
    "a build of a link that the GPU driver has not done itself is refused, and does not crash") {
  PartsFixture fixture(Host::GpuOpenCl);
  fixture.cache.variables["SYCLCACHE_PARTS"] = GENERATE("on", "off");
  fixture.play("image=importing.spv link=library.spv");
  CHECK_THAT(fixture.play("image=importing.spv link=library.spv build").result.output,
             contains("build: -59"));
}

TEST_CASE("threads can create kernels of programs in parts at once", "[asan]") {
  const PartsFixture fixture(each_current_host());
  CHECK_THAT(fixture.play("image=plain.spv race").result.output, contains("192 kernels"));
}

TEST_CASE("a kernel can be created during exit, when the compiler has been taken apart",
          "[linkage]") {
  const PartsFixture fixture(each_current_host());
  CHECK(fixture.builds_when_as_alone("at-exit=kernel=13 image=table.spv build kernel=12") == 2);
}

TEST_CASE("a kernel can be created on a thread that has little stack", "[linkage]") {
  // The GPU driver's own clCreateKernel needs more than that.
  const PartsFixture fixture(GENERATE(Host::Cpu, Host::LevelZero));
  CHECK(fixture.builds_when_as_alone("image=plain.spv build small-stack=kernel=12") == 1);
}

TEST_CASE("a setting that changes after the build call does not make every run compile") {
  const PartsFixture fixture(Host::LevelZero);
  const std::string steps = "image=plain.spv build setenv=IGC_DisableIfCvt kernel=12";
  fixture.play("image=plain.spv build kernel=12");
  CHECK(fixture.play(steps).verdict() == "hit");

  CHECK(fixture.play(steps + " kernel=14").added.uncacheable == 1);
  CHECK(fixture.play(steps + " kernel=14").verdict() == "stored");
  CHECK(fixture.play(steps + " kernel=14").verdict() == "hit");
}

TEST_CASE(
    "the CPU runtime refuses an unknown option in the build call, and takes the standard ones") {
  const PartsFixture fixture(Host::Cpu);
  CHECK_THAT(fixture.play("image=plain.spv build=-unknown").result.output,
             contains("build=-unknown: -43"));

  Arguments program = fixture.program("image=plain.spv build= kernel=12");
  for (const OptionRow& row : option_table::rows) {
    program[2] += row.has_any(option_table::TakenByCpu) ? concat(row.spelling, ' ') : "";
  }
  CHECK_THAT(fixture.cache.run_ok(fixture.stack(), program).output, contains("result 12"));
  CHECK(parts_in(fixture.cache).size() == 1);
}

TEST_CASE("a Level Zero kernel of a part leads back to the host's module") {
  const PartsFixture fixture(Host::LevelZero);
  Arguments program = fixture.program("image=plain.spv build kernel=12 owners");
  program.insert(program.begin(), {"sh", "-c", R"(LD_PRELOAD="$LD_PRELOAD:$0" exec "$@")",
                                   test_program("parts/libnewer_driver.so")});
  CHECK_THAT(fixture.cache.run_ok(fixture.stack(), program).output,
             contains("0 own module 0 own device"));
  CHECK(parts_in(fixture.cache).size() == 1);
}

TEST_CASE("no module is deferred under a loader that has an unknown function for modules") {
  const PartsFixture fixture(Host::LevelZero);
  std::string loader =
      read_file(concat(paths::rig_dir, "/sid/usr/lib/x86_64-linux-gnu/libze_loader.so.1"));
  const std::string_view unused = "zelTracerModuleCreateRegisterCallback";
  loader.replace(loader.find(unused), 9, "zeModuleX");
  write_file(fixture.cache.scratch / "newer/libze_loader.so.1", loader);
  Arguments program = fixture.program("image=plain.spv build kernel=12");
  program.insert(program.begin(),
                 {"sh", "-c", R"(LD_LIBRARY_PATH="$PWD/newer:$LD_LIBRARY_PATH" exec "$@")", "sh"});
  fixture.cache.run_ok(fixture.stack(), program);
  CHECK_THAT(why_whole(fixture.cache), contains("does not know, zeModuleX"));
}

TEST_CASE("a plug-in that passes the hook by can use a deferred module", "[linkage]") {
  // Each variable changes how the loader finds the driver's functions.
  const auto [host, variables] = GENERATE(table<Host, Texts>(
      {{Host::OldLevelZero, {}},
       {Host::LevelZero, {}},
       {Host::LevelZero, {"ZE_ENABLE_LOADER_INTERCEPT"}},
       {Host::LevelZero, {"ZE_ENABLE_VALIDATION_LAYER", "ZE_ENABLE_HANDLE_LIFETIME"}}}));
  CAPTURE(variables);
  PartsFixture fixture(host);
  for (const std::string& name : variables) {
    fixture.cache.variables[name] = "1";
  }
  const std::string open = " open=" + test_program("parts/libparts_plugin.so");
  for (const std::string& start : {open + " build", " build" + open}) {
    fixture.builds_when_as_alone("image=plain.spv" + start +
                                 " plug-in=kernel=12 plug-in=info kernel=12 drop plug-in=release");
  }
  CHECK(parts_in(fixture.cache).size() == 1);

  CHECK(fixture.builds_when_as_alone("image=table.spv build" + open +
                                     " plug-in=log plug-in=binary plug-in=global plug-in=function"
                                     " plug-in=dynamic-link plug-in=debug-info") == 1);
}

TEST_CASE("no module is deferred if its handle could not lead back to the hook", "[linkage]") {
  PartsFixture fixture(GENERATE(Host::LevelZero, Host::OldLevelZero));
  SECTION("the loader wraps handles") {
    fixture.cache.variables["ZE_ENABLE_LOADER_INTERCEPT"] = "1";
    fixture.cache.variables["ZE_ENABLE_LOADER_DRIVER_DDI_PATH"] = "0";
    fixture.builds_when_as_alone(
        concat("image=plain.spv build open=", test_program("parts/libparts_plugin.so"),
               " plug-in=kernel=12"));
    CHECK_THAT(why_whole(fixture.cache), contains("wraps the driver's handles"));
  }
  SECTION("another namespace has a loader") {
    fixture.builds_when_as_alone("isolate=libze_loader.so.1 image=plain.spv build kernel=12");
    CHECK_THAT(why_whole(fixture.cache), contains("dlmopen"));
  }
  SECTION("a library uses dlmopen") {
    fixture.builds_when_as_alone(concat("open=", test_program("parts/libdlmopen_user.so"),
                                        " image=plain.spv build kernel=12"));
    CHECK_THAT(why_whole(fixture.cache), contains("dlmopen"));
  }
}

TEST_CASE("a loader that comes later, out of the hook's sight, can use a deferred module",
          "[linkage]") {
  PartsFixture fixture(GENERATE(Host::LevelZero, Host::OldLevelZero));
  const std::string plugin = " isolate=" + test_program("parts/libparts_plugin.so");
  const std::string uses = " plug-in=kernel=13 plug-in=info plug-in=log drop plug-in=release";
  std::string steps = "image=plain.spv build kernel=12";
  SECTION("by dlmopen") {
    steps += " ask-isolated=libze_loader.so.1";
  }
  SECTION("with a plug-in, by dlmopen") {
    steps += plugin + " plug-in=start" + uses;
  }
  SECTION("with a plug-in whose constructor starts it") {
    fixture.cache.variables["START_EARLY"] = "1";
    steps += plugin + uses;
  }
  SECTION("as a plug-in's own copy, with RTLD_DEEPBIND") {
    const std::string root = fixture.host == Host::LevelZero ? concat(paths::rig_dir, "/sid") : "";
    const std::string copy = "./libze_loader-12";
    fixture.cache.scratch.write(copy,
                                read_file(root + "/usr/lib/x86_64-linux-gnu/libze_loader.so.1"));
    std::string bytes = read_file(test_program("parts/libparts_plugin.so"));
    bytes.replace(bytes.find("libze_loader.so.1"), copy.size(), copy);
    steps +=
        concat(" open=", fixture.cache.scratch.write("plugin.so", bytes), " plug-in=start", uses);
  }
  const std::string bare = fixture.play_bare(steps);
  CHECK(fixture.play(steps).result.output == bare);
  CHECK_FALSE(parts_in(fixture.cache).empty());
}

TEST_CASE("an image that fails gives the driver's error and log, and is not cut again", "[asan]") {
  const PartsFixture fixture(GENERATE(Host::Cpu, Host::GpuOpenCl));
  const std::string error = fixture.host == Host::Cpu ? "-11\n" : "-42\n";
  // The CPU runtime's log lists the kernels in another order each time.
  const auto names_cause = contains("intel_no_such_function");
  REQUIRE_THAT(fixture.play_bare("image=broken.spv build log"),
               contains("build: " + error) && names_cause);

  const Observation first = fixture.play("image=broken.spv build kernel=33 log");
  CHECK_THAT(first.result.output, contains("build: 0\nkernel=33: " + error) && names_cause);
  CHECK(first.added.builds == 2);
  CHECK(parts_in(fixture.cache) == Texts{"none"});

  CHECK_THAT(fixture.play("image=broken.spv build log").result.output,
             contains("build: " + error) && names_cause);
  CHECK(why_whole(fixture.cache) == "an earlier run could not build it in parts");
  CHECK(fixture.cache.cli("verify").status == 0);
}

TEST_CASE("require-hit lets no part be compiled", "[asan]") {
  PartsFixture fixture(each_current_host());
  fixture.play("image=plain.spv build kernel=12");
  fixture.cache.variables["SYCLCACHE_MODE"] = "require-hit";
  const Observation run = fixture.play("image=plain.spv build kernel=13 log kernel=12");
  CHECK(run.added.builds == 0);
  CHECK_THAT(run.result.output,
             contains(fixture.is_level_zero() ? "kernel=13: 0x70000004" : "kernel=13: -11") &&
                 contains("require-hit") && contains("kernel=12: 0 "));
}

TEST_CASE("list, show and explain tell of parts, and of why an image is whole") {
  PartsFixture fixture(Host::LevelZero);
  fixture.play("image=plain.spv build kernel=22");
  const Json entry = fixture.cache.json("list")["entries"].items().at(0);
  const std::string label = "3 of 24 in image " + entry["part"]["image"].text().substr(0, 8);
  CHECK_THAT(fixture.cache.cli("list").output, contains(concat('[', label, "] K22")));
  CHECK_THAT(fixture.cache.cli("show", {entry["key"].text()}).output, contains(label));

  fixture.play("image=plain.spv build kernel=23");
  CHECK_THAT(fixture.cache.cli("explain", {"--limit", "1"}).output,
             contains("no part of this image held the kernel yet") && contains("4 of 24 in image"));

  fixture.play("image=plain.spv build=-g");
  CHECK(why_whole(fixture.cache) == "it is built with the option -g");
  fixture.play("image=importing.spv build");
  CHECK(why_whole(fixture.cache) == "it imports add");
  fixture.cache.variables["SYCLCACHE_PARTS"] = "off";
  CHECK(fixture.play("image=plain.spv build").added.builds == 1);
  CHECK_THAT(fixture.cache.cli("explain").output,
             contains("not built in parts, because the setting `parts` is off"));
  CHECK_THAT(field_of_key(fixture.cache,
                          fixture.cache.json("explain")["misses"].items()[0]["key"].text(),
                          "image"),
             contains(entry["part"]["image"].text()));
}

TEST_CASE("SYCL kernels give the same results in parts as alone, for random subsets and orders") {
  const auto [family, is_cut] = GENERATE(table<std::string, bool>(
      {{"plain", true}, {"bfloat16", true}, {"assert", false}, {"global", false}}));
  const Stack stack = Stack::intel_cpu();
  const Cache cache;
  Random random;
  const int rounds = is_long_mode() ? 12 : 1 + static_cast<int>(is_cut);
  for (int round = 1; round <= rounds; ++round) {
    const Arguments program = {test_program("mixed_kernels"), family,
                               concat(round == rounds ? 16 : 1 + random.below(6)),
                               concat(random.below(1000))};
    CAPTURE(program);
    const std::string bare = expect_success(run_bare(stack, program)).output;
    CHECK(cache.run_ok(stack, program).output == bare);
    CHECK((round < rounds || bare.find("the device prints") != std::string::npos));
  }
  CHECK(parts_in(cache).empty() != is_cut);
  check_parts_are_valid(cache);
  if (!is_cut) {
    CHECK_THAT(why_whole(cache), contains("a variable that can be written"));
  }
}

} // namespace syclcache::test
