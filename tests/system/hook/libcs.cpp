// Every descendant of a program inherits the hooks, whichever C library it uses.
#include "support/paths.hpp"
#include "support/skip.hpp"
#include "system/hook/level_zero.hpp"

namespace syclcache::test {
namespace {

enum class Libc { Musl, OldGlibc };

/// Compiles a file of tests/programs/libcs against that C library, and returns the result's path.
std::string compile(Libc libc, const Scratch& scratch, std::string_view stem,
                    std::string_view output, const Arguments& options = {}) {
  Arguments command = {"/usr/bin/musl-gcc"};
  if (libc == Libc::OldGlibc) {
    const std::string folder = concat(paths::rig_dir, "/glibc-2.17");
    if (!exists(folder + "/.complete")) {
      skip("glibc 2.17 is missing; run scripts/setup-rig");
    }
    const std::string root = folder + "/x86_64-conda-linux-gnu/sysroot";
    command = {"/usr/bin/gcc",
               "--sysroot=" + root,
               concat("-B", root, "/usr/lib64"),
               concat("-L", root, "/usr/lib64"),
               concat("-Wl,--disable-new-dtags,-rpath,", root, "/lib64:", scratch.path()),
               concat("-Wl,--dynamic-linker,", root, "/lib64/ld-2.17.so")};
  }
  need_installed(command.front());
  command.insert(command.end(), {concat(paths::source_dir, "/tests/programs/libcs/", stem, ".c"),
                                 "-o", scratch / output});
  command.insert(command.end(), options.begin(), options.end());
  run_ok(clean_command(scratch, command));
  return scratch / output;
}

/// Checks that the program prints the same under the hooks as alone, and returns what it prints.
std::string check_unharmed(const Cache& cache, Arguments program) {
  const os::ProcessResult bare = run_ok(clean_command(cache.scratch, program));
  program.insert(program.begin(), "--");
  const os::ProcessResult hooked = expect_success(cache.cli("run", program));
  CHECK(hooked.output == bare.output);
  CHECK(hooked.errors == bare.errors);
  return bare.output;
}

std::string preload_file() {
  return concat(paths::hook_dir, "/libsyclcache-level-zero-preload.so");
}

} // namespace

TEST_CASE("a program of musl or of glibc 2.17 starts under the hooks") {
  const Libc libc = GENERATE(Libc::Musl, Libc::OldGlibc);
  Cache cache;
  cache.variables["LD_BIND_NOW"] = GENERATE("", "1");
  CHECK(check_unharmed(cache, {compile(libc, cache.scratch, "greeter", "greeter")}) == "hello\n");
}

TEST_CASE("such a program can use dlsym, and creates modules uncached at no repeated cost",
          "[linkage]") {
  const Libc libc = GENERATE(Libc::Musl, Libc::OldGlibc);
  const Cache cache;
  Arguments program = {
      compile(libc, cache.scratch, "opener", "opener", {"-rdynamic", "-ldl"}),
      compile(libc, cache.scratch, "loader", "libze_loader.so.1", {"-shared", "-fPIC", "-ldl"})};
  CHECK_THAT(check_unharmed(cache, program),
             contains("default main: found") && contains("next main: absent") &&
                 contains("default zeModuleCreate: absent, error") &&
                 contains("created 42, no error"));

  const Arguments tracer = strace({"-o", "trace", "-e", "trace=open,openat"});
  program.insert(program.begin(), tracer.begin(), tracer.end());
  program.insert(program.begin(), "--");
  expect_success(cache.cli("run", program));
  const auto attempts = std::ranges::count_if(
      split(read_file(cache.scratch / "trace"), "\n"),
      [](const std::string& call) { return call.find("level-zero-worker") != std::string::npos; });
  CHECK(attempts == (libc == Libc::Musl ? 0 : 1));
}

TEST_CASE("dlsym works in a module that brings libdl to a program of glibc 2.17") {
  const Cache cache;
  compile(Libc::OldGlibc, cache.scratch, "loader", "libnss_late.so.2",
          {"-shared", "-fPIC", "-ldl"});
  CHECK(check_unharmed(cache,
                       {compile(Libc::OldGlibc, cache.scratch, "greeter", "greeter"), "late"}) ==
        "the library finds getpid: 1\nand a name that nobody has: 0\nhello\n");
}

TEST_CASE("the preload library asks nothing of the dynamic linker that an old one lacks") {
  const auto read_elf = [](const char* part) {
    need_installed("/usr/bin/readelf");
    return run_ok({.arguments = {"/usr/bin/readelf", "--wide", part, preload_file()}}).output;
  };
  CHECK_THAT(read_elf("--dynamic"), !contains("(NEEDED)") && !contains("(VERNEED)") &&
                                        !contains("(RELR)") && contains("(VERSYM)"));
  for (const std::string& symbol : split(read_elf("--dyn-syms"), "\n")) {
    CHECK_THAT(symbol, !contains(" UND ") || !contains(" GLOBAL "));
  }
}

} // namespace syclcache::test
