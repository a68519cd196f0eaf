#include "support/client.hpp"
#include "system/entries.hpp"

#include <csignal>
#include <filesystem>

namespace syclcache::test {
namespace {

constexpr std::string_view layer_name = "libsyclcache-opencl-layer.so";

std::string layer_path() {
  return std::filesystem::canonical(concat(paths::hook_dir, '/', layer_name));
}

/// Copies the command, and perhaps its hook, to another prefix. Returns the command's path.
std::string install_copy(const std::string& prefix, bool with_hook) {
  namespace fs = std::filesystem;
  fs::create_directories(prefix + "/bin");
  fs::copy(paths::cli, prefix + "/bin");
  if (with_hook) {
    const fs::path hooks = prefix / fs::relative(paths::hook_dir, paths::build_dir);
    fs::create_directories(hooks);
    fs::copy(layer_path(), hooks);
  }
  return prefix + "/bin/syclcache";
}

} // namespace

TEST_CASE("run ends as its command does") {
  const Cache cache;
  const std::string option = GENERATE("--keep-other-caches", "--summary");
  CHECK(cache.cli("run", {option, "--", "sh", "-c", "exit 42"}).status == 42);
  CHECK(cache.cli("run", {option, "sh", "-c", "kill -USR1 $$"}).signal == SIGUSR1);
  CHECK(cache.cli("run", {option, "--", "no-such-program"}).status == 127);
  CHECK(cache.cli("run", {option, "--", cache.scratch.write("text", "")}).status == 126);
  CHECK(cache.cli("run", {option, "printf", "%s|", "--help", "", "$a b", "--"}).output ==
        "--help||$a b|--|");
  CHECK(files_under(cache.scratch / "tmp").empty());
}

TEST_CASE("run keeps its process id") {
  const Cache cache;
  const auto ids =
      split(run_script(cache, R"(echo $$; exec "$0" run sh -c 'echo $$')").output, "\n");
  CHECK(ids.at(0) == ids.at(1));
}

TEST_CASE("run --summary passes signals on") {
  const Cache cache;
  os::ChildProcess child(
      cache.command("run", {"--summary", "sh", "-c",
                            "trap 'exit 9' TERM; touch ready; while sleep .1; do :; done"}));
  wait_until([&] { return exists(cache.scratch / "ready"); });
  ::kill(child.id(), SIGTERM);
  const auto result = child.wait(patience);
  CHECK(result.status == 9);
  CHECK_THAT(result.errors, contains("0 hits, 0 builds"));
}

TEST_CASE("run adds its layer once, keeps the user's, and leaves the other caches on") {
  Cache cache;
  const std::string theirs = concat("/their.so:/old/", layer_name);
  cache.variables = {{"OPENCL_LAYERS", theirs}, {"SYCL_CACHE_PERSISTENT", "1"}};
  const auto seen = [&](Arguments arguments) {
    arguments.insert(arguments.end(), {"printenv", "OPENCL_LAYERS", "SYCL_CACHE_PERSISTENT",
                                       "SYCL_CACHE_MAX_DEVICE_IMAGE_SIZE", "NEO_CACHE_PERSISTENT",
                                       "SYCLCACHE_MAX_IMAGE_SIZE"});
    return split(cache.cli("run", arguments).output, "\n");
  };
  const std::string layers = layer_path() + ":/their.so";
  CHECK(seen({}) == Arguments{layers, "1", "1"});
  CHECK(seen({paths::cli, "run"}) == Arguments{layers, "1", "1"});
  CHECK(seen({"--keep-other-caches"}) == Arguments{layers, "1"});
  CHECK_THAT(run_script(cache, R"("$0" --dir here run printenv SYCLCACHE_DIR)").output,
             contains("/here\n"));
  // The GPU driver's cache may ignore the first. The second is the default of our own limit.
  cache.variables.insert(
      {{"IGC_ForceOCLSIMDWidth", "16"}, {"SYCL_CACHE_MAX_DEVICE_IMAGE_SIZE", "5000"}});
  CHECK(seen({paths::cli, "run"}) == Arguments{layers, "1", "1", "0", "5000"});
  cache.variables["SYCLCACHE_MODE"] = "off";
  CHECK(seen({}) == Arguments{theirs, "1", "5000"});
}

TEST_CASE("A relative root stays the same for a process that changes its folder") {
  const Cache cache;
  const auto result =
      run_script(cache, R"(SYCLCACHE_DIR=here "$0" run sh -c 'cd tmp; "$0" stats --json' "$0")");
  CHECK(Json(result.output)["dir"].text() ==
        std::filesystem::canonical(cache.scratch.path()) / "here");
  CHECK(
      run_script(cache, R"(SYCLCACHE_READONLY_DIRS=site "$0" run printenv SYCLCACHE_READONLY_DIRS)")
          .output == std::filesystem::canonical(cache.scratch.path()) / "site\n");
}

TEST_CASE("A read-only root stays relative where its absolute path would be split") {
  const Cache cache;
  CHECK(run_script(cache, R"(mkdir 12:30; cd 12:30
      SYCLCACHE_READONLY_DIRS=site "$0" run printenv SYCLCACHE_READONLY_DIRS)")
            .output == "site\n");
}

TEST_CASE("A layer of the user's sees every build, and what it changes is part of the key") {
  const Stack stack = GENERATE(Stack::pocl(), Stack::intel_cpu());
  Cache cache;
  cache.variables["OPENCL_LAYERS"] = test_program("libusers_layer.so");
  const std::string file = cache.scratch.write(
      "k.cl",
      "kernel void compute(global uint* out) { out[get_global_id(0)] = get_global_id(0) + N; }");
  for (const int value : {1, 2, 1}) {
    cache.variables["USERS_LAYER_OPTIONS"] = concat("-DN=", value);
    CHECK(cache.run_ok(stack, client({file})).output == "source\nbuild\n" + result_line(value));
  }
  CHECK(cache.stats().builds == 2);
  CHECK(cache.stats().hits == 1);
}

TEST_CASE("env quotes its values, and can be saved and evaluated twice") {
  const Cache cache;
  const auto result = run_script(cache, R"sh(
    lines=$("$0" env --dir "/tmp/it's \$(odd) *"); set -u; OPENCL_LAYERS=/their.so
    eval "$lines"; eval "$lines"; printenv OPENCL_LAYERS SYCLCACHE_DIR)sh");
  CHECK(result.output == layer_path() + ":/their.so\n/tmp/it's $(odd) *\n");
}

TEST_CASE("An unusable root or each missing hook is one warning, and the program runs") {
  const Cache cache;
  os::Command command = cache.command("run", {"echo", "ran"});
  std::size_t warnings = 1;
  SECTION("root") {
    write_file(cache.root, "a file");
  }
  SECTION("hook") {
    command.arguments[0] = install_copy(cache.scratch / "prefix", false);
    warnings = 2;
  }
  const auto result = run_ok(command);
  CHECK(result.output == "ran\n");
  CHECK(split(result.errors, "\n").size() == warnings);
}

TEST_CASE("An installation that the list of layers cannot name is an error") {
  const Cache cache;
  os::Command command = cache.command("run", {"true"});
  command.arguments[0] = install_copy(cache.scratch / "a:b", true);
  const auto result = run(command);
  CHECK(result.status == 2);
  CHECK_THAT(result.errors, contains("':'"));
}

TEST_CASE("run --summary counts all of its own processes and no others, also when read-only") {
  Cache cache;
  const auto summary = [&](Arguments arguments) {
    arguments.insert(arguments.begin(), "--summary");
    arguments.insert(arguments.end(),
                     {"sh", "-c", R"("$0" "$1" && "$0" "$1")", test_program("opencl_client"),
                      concat(paths::source_dir, "/tests/programs/add_seven.cl")});
    return split(run_ok(Stack::intel_cpu().wrap(cache.command("run", arguments))).errors, "\n")
        .back();
  };
  CHECK_THAT(summary({}), contains(": 1 hit, 1 build in "));
  CHECK_THAT(summary({paths::cli, "run", "--summary"}), contains(": 2 hits, 0 builds, "));
  cache.variables["SYCLCACHE_MODE"] = "read-only";
  CHECK_THAT(summary({}), contains(": 2 hits, 0 builds, "));
  CHECK(cache.stats().hits == 3);
}

} // namespace syclcache::test
