// The ways in which programs reach Level Zero, and what else may be in the process with the hook.
#include "os/bytes.hpp"
#include "support/paths.hpp"
#include "support/sanitizers.hpp"
#include "system/hook/level_zero.hpp"

#include <filesystem>

#include <elf.h>

namespace syclcache::test {
namespace {

constexpr char preload_file[] = "libsyclcache-level-zero-preload.so";
constexpr char worker_file[] = "libsyclcache-level-zero-worker.so";

/// A copy of the driver's loader that binds its calls to its own functions, as one linked with
/// -Bsymbolic-functions does. Returns its folder.
std::string write_symbolic_loader(const Scratch& scratch, Driver driver) {
  std::string library =
      read_file(concat(driver == Driver::Sid ? concat(paths::rig_dir, "/sid") : "",
                       "/usr/lib/x86_64-linux-gnu/libze_loader.so.1"));
  ByteReader segments = ByteReader(library).skip(ByteReader(library).read<Elf64_Ehdr>().e_phoff);
  auto segment = segments.read<Elf64_Phdr>();
  while (segment.p_type != PT_DYNAMIC) {
    segment = segments.read<Elf64_Phdr>();
  }
  // This entry is only a hint, so its place can be taken.
  std::size_t offset = segment.p_offset;
  while (ByteReader(library).skip(offset).read<Elf64_Sxword>() != DT_RELACOUNT) {
    offset += sizeof(Elf64_Dyn);
  }
  library.replace(offset, sizeof(Elf64_Sxword), bytes_of(Elf64_Sxword{DT_SYMBOLIC}));
  write_file(scratch / "symbolic/libze_loader.so.1", library);
  return scratch / "symbolic";
}

Arguments with_libraries_from(const std::string& folder, Arguments program) {
  program.insert(
      program.begin(),
      {"sh", "-c", R"(LD_LIBRARY_PATH="$0:$LD_LIBRARY_PATH" LD_DEBUG=libs exec "$@")", folder});
  return program;
}

/// Copies the command and its hooks, and returns the hooks' folder.
std::string install_into(const std::string& prefix) {
  namespace fs = std::filesystem;
  const fs::path hooks = fs::path(prefix) / fs::relative(paths::hook_dir, paths::build_dir);
  fs::create_directories(hooks);
  fs::create_directories(prefix + "/bin");
  fs::copy(paths::hook_dir, hooks);
  fs::copy(paths::cli, prefix + "/bin");
  return hooks;
}

Arguments dpcpp(const std::string& feature) {
  return {"env", "ONEAPI_DEVICE_SELECTOR=level_zero:gpu", test_program("features"), "--build-only",
          feature};
}

} // namespace

TEST_CASE("the hook sees each kind of client, and gives it the stored log") {
  const Driver driver = GENERATE(Driver::Debian12, Driver::Sid);
  const Stack stack = gpu_of(driver);
  Cache cache;
  const std::string spirv = ze_file("spills.spv");
  const std::string cold = cache.run_ok(stack, ze_client({spirv})).output;
  REQUIRE_THAT(cold, contains("spilled"));
  const std::string symbolic = write_symbolic_loader(cache.scratch, driver);

  for (const char* client : {"ze_linked", "ze_opened", "ze_tables", "ze_plugin_host"}) {
    const auto check_hit = [&](const char* variant, const Arguments& program) {
      CAPTURE(driver, client, variant);
      const Observation warm = observe(cache, stack, program);
      CHECK(warm.verdict() == "hit");
      CHECK(warm.result.output == cold);
      return warm.result.errors;
    };
    const std::string path = ze_file(client);
    check_hit("plain", {path, spirv});
    check_hit("wrapped handles", {"env", "ZE_ENABLE_LOADER_INTERCEPT=1", path, spirv});
    check_hit("the loader's layers",
              {"env", "ZE_ENABLE_VALIDATION_LAYER=1", "ZE_ENABLE_PARAMETER_VALIDATION=1",
               "ZE_ENABLE_TRACING_LAYER=1", path, spirv});
    CHECK_THAT(check_hit("symbolic", with_libraries_from(symbolic, {path, spirv})),
               contains(concat("calling init: ", symbolic)));
  }
}

TEST_CASE("a DPC++ program on Level Zero builds nothing on its second run") {
  const bool second_adapter = GENERATE(false, true);
  const Stack stack = gpu_of(Driver::Sid);
  Cache cache;
  cache.variables = {{"SYCL_UR_USE_LEVEL_ZERO_V2", second_adapter ? "1" : "0"}};
  if (second_adapter) {
    cache.variables["LD_PRELOAD"] = ze_file("libze_resident.so");
  }
  const std::string symbolic = write_symbolic_loader(cache.scratch, Driver::Sid);

  for (const char* feature : {"bfloat16", "constants", "link"}) {
    CAPTURE(second_adapter, feature);
    CHECK(observe(cache, stack, dpcpp(feature)).verdict() == "stored");
    CHECK(observe(cache, stack, dpcpp(feature)).verdict() == "hit");
  }
  Arguments other_constant = dpcpp("constants");
  other_constant.emplace_back("77");
  CHECK(observe(cache, stack, other_constant).verdict() == "stored");
  CHECK(field_of_key(cache, cache.entries().at(0).key, "api") == "level_zero");

  cache.variables["SYCL_UR_TRACE"] = "1";
  const Observation warm = observe(cache, stack, with_libraries_from(symbolic, dpcpp("bfloat16")));
  CHECK(warm.verdict() == "hit");
  CHECK_THAT(warm.result.errors, contains(concat("calling init: ", symbolic)));
  CHECK_THAT(warm.result.output, contains(second_adapter ? "Level-Zero V2\n" : "Level-Zero\n"));
}

TEST_CASE("8 Level Zero clients on an empty cache build once") {
  const Cache cache;
  const std::vector copies(
      8, cache.run_command(gpu_of(Driver::Sid), ze_client({ze_file("spills.spv")})));
  for (const os::ProcessResult& result : run_together(copies)) {
    CHECK_THAT(expect_success(result).output, contains("spilled"));
  }
  CHECK(cache.stats().builds == 1);
  CHECK(cache.stats().hits == 7);
}

TEST_CASE("a user's own preload is kept, and what it changes is in the key") {
  const Stack stack = gpu_of(Driver::Debian12);
  Cache cache;
  const std::string spirv = test_program("add_seven.spv");
  cache.run_ok(stack, ze_client({"--flags", "-ze-opt-disable", spirv}));

  cache.variables = {{"LD_PRELOAD", ze_file("libze_shim.so")}};
  const Observation shimmed = observe(cache, stack, ze_client({spirv}));
  CHECK(shimmed.verdict() == "hit");
  CHECK_THAT(shimmed.result.output, contains("shim called"));
}

TEST_CASE("a module passes through the cache once, whatever is preloaded after the hook") {
  const std::string client = GENERATE("ze_linked", "ze_opened");
  const bool second_copy = GENERATE(true, false);
  CAPTURE(client, second_copy);
  const Cache cache;
  const std::string other = second_copy
                                ? concat(install_into(cache.scratch / "other"), '/', preload_file)
                                : ze_file("libze_shim.so");
  const Arguments program = {"env",
                             concat("LD_PRELOAD=", paths::hook_dir, '/', preload_file, ':', other),
                             ze_file(client), test_program("add_seven.spv")};

  CHECK(observe(cache, gpu_of(Driver::Debian12), program).added.builds == 1);
  const Stats warm = observe(cache, gpu_of(Driver::Debian12), program).added;
  CHECK(warm.builds == 0);
  CHECK(warm.hits == 1);
}

TEST_CASE("the Level Zero hook works from a path with a space in it") {
  const Cache cache;
  install_into(cache.scratch / "my tools");
  const os::Command command =
      gpu_of(Driver::Debian12)
          .wrap(launched_by(
              {cache.scratch / "my tools/bin/syclcache", "run", "--dir", cache.root, "--"},
              clean_command(cache.scratch, ze_client({test_program("add_seven.spv")}))));

  CHECK(observe(cache, command).verdict() == "stored");
  const Observation warm = observe(cache, command);
  CHECK(warm.verdict() == "hit");
  CHECK(warm.result.errors.empty());
}

TEST_CASE("without its worker, the Level Zero hook leaves modules to the driver") {
  const Stack stack = gpu_of(Driver::Debian12);
  const Cache cache;
  const std::string hooks = install_into(cache.scratch / "broken");
  std::filesystem::remove(concat(hooks, '/', worker_file));
  const Arguments program = ze_client({test_program("add_seven.spv")});

  os::Command preloaded = clean_command(cache.scratch, program);
  preloaded.environment["LD_PRELOAD"] = concat(hooks, '/', preload_file);
  CHECK(run_ok(stack.wrap(preloaded)).output == run_bare(stack, program).output);

  const os::ProcessResult warned = run_ok(
      clean_command(cache.scratch, {cache.scratch / "broken/bin/syclcache", "run", "--", "true"}));
  CHECK_THAT(warned.errors, contains(worker_file));
}

TEST_CASE("env puts the hook after the user's preloads, and keeps their sanitizer options") {
  Cache cache;
  const std::string theirs = ze_file("libze_shim.so");
  const std::string expected =
      concat(theirs, ':', std::filesystem::canonical(paths::hook_dir).string(), '/', preload_file,
             "\nverify_asan_link_order=0:detect_leaks=0\n");
  const os::ProcessResult evaluated = run_ok(
      clean_command(cache.scratch,
                    {"sh", "-uc", R"sh(lines=$("$0" env); LD_PRELOAD=$1; ASAN_OPTIONS=detect_leaks=0
        eval "$lines"; eval "$lines"; printenv LD_PRELOAD ASAN_OPTIONS)sh",
                     paths::cli, theirs}));
  CHECK(evaluated.output == expected);

  cache.variables = {{"LD_PRELOAD", theirs}, {"ASAN_OPTIONS", "detect_leaks=0"}};
  const os::Command nested = cache.command(
      "run", {"--", paths::cli, "run", "--", "printenv", "LD_PRELOAD", "ASAN_OPTIONS"});
  const std::string output = run_ok(with_sanitizer_runtimes(nested)).output;
  CHECK((is_sanitized() ? output.substr(output.find(theirs)) : output) == expected);
}

} // namespace syclcache::test
