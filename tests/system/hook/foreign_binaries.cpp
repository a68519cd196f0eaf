// Binaries whose SPIR-V the GPU driver compiles, because it will not load their machine code.
#include "key/digest.hpp"
#include "os/elf.hpp"
#include "system/hook/level_zero.hpp"
#include "system/ocloc.hpp"
#include "system/parts.hpp"

#include <elf.h>

namespace syclcache::test {
namespace {

/// Returns a binary's machine code and the description of its kernels, in either format.
std::string machine_code_in(const std::string& path) {
  const std::string bytes = read_file(path);
  const os::ElfFile elf(bytes);
  std::string code;
  for (const os::ElfSection& section : elf.sections()) {
    if (section.type == SHT_PROGBITS || section.type == 0xff000005 || section.type == 0xff000011) {
      code += elf.contents(section);
    }
  }
  REQUIRE_FALSE(code.empty());
  return Digest::of(code).hex();
}

/// Level Zero repeats a binary's log, and the hook does not.
std::string without_repeats(const std::string& output) {
  std::vector<std::string> lines = split(output, "\n");
  for (std::string& line : lines) {
    line.erase(0, line.starts_with("log of size") ? line.find(':') + 2 : 0);
  }
  lines.erase(std::unique(lines.begin(), lines.end()), lines.end());
  return join(lines, "\n");
}

/// Gives binaries to one API of one driver.
struct ForeignFixture {
  explicit ForeignFixture(Host its_host, const std::string& gpu = "dg2")
      : host(its_host), stack(is_old() ? Stack::debian12_gpu("dg1") : Stack::sid_gpu(gpu)) {
    if (host == Host::Leo) {
      cache.variables["EnableLEO"] = "1";
    }
  }

  bool is_old() const { return host == Host::OldOpenCl || host == Host::OldLevelZero; }
  bool is_level_zero() const { return host == Host::LevelZero || host == Host::OldLevelZero; }

  /// Has ocloc make a binary, which is an archive if there are several devices.
  std::string compile(const std::string& devices, Arguments more = {},
                      const std::string& spirv = "add_constant.spv",
                      const std::string& ocloc = sid_ocloc()) {
    need_installed(ocloc);
    const std::string name = concat("input", ++inputs);
    more.insert(more.begin(), {ocloc, "compile", "-spirv_input", "-file", test_program(spirv),
                               "-device", devices, "-output", name, "-output_no_suffix"});
    run_ok(clean_command(cache.scratch, more));
    return cache.scratch / (exists(cache.scratch / name) ? name : name + ".bin");
  }

  Arguments program(const std::string& binary, const std::string& options = "") const {
    if (is_level_zero()) {
      return ze_client({"--native", "--save", saved, "--flags", options, binary});
    }
    // LEO compiles before the program has a handle, and gets a binary of ours in its place.
    return {test_program("audit/binary_client"), binary, "save", saved, "options", options, "log",
            host == Host::Leo ? "no" : ""};
  }

  std::string run_alone(const Arguments& arguments) const {
    os::Command command = clean_command(cache.scratch, arguments);
    command.environment.insert(cache.variables.begin(), cache.variables.end());
    return run_ok(stack.wrap(command)).output;
  }

  /// Checks that the program prints the same and gets the same code alone, cold and warm. Returns
  /// that code.
  std::string check_as_alone(const Arguments& arguments) const {
    CAPTURE(host, arguments);
    const std::string output = run_alone(arguments);
    const std::string code = machine_code_in(saved);
    for (const char* verdict : {"stored", "hit"}) {
      std::filesystem::remove(saved);
      const Observation run = observe(cache, stack, arguments);
      CHECK(run.verdict() == verdict);
      CHECK(without_repeats(run.result.output) == without_repeats(output));
      CHECK(machine_code_in(saved) == code);
    }
    return code;
  }

  void check_untouched(const Arguments& arguments) const {
    CAPTURE(host, arguments);
    const Observation run = observe(cache, stack, arguments);
    CHECK(run.added.builds + run.added.hits + run.added.misses + run.added.uncacheable == 0);
    CHECK_THAT(run.result.output, !contains("recompiled"));
  }

  Host host;
  Stack stack;
  Cache cache;
  std::string saved = cache.scratch / "saved.bin";
  int inputs = 0;
};

} // namespace

TEST_CASE("a binary for another GPU is compiled once, to the code that the driver makes of it") {
  ForeignFixture gpu(
      GENERATE(Host::GpuOpenCl, Host::Leo, Host::LevelZero, Host::OldOpenCl, Host::OldLevelZero));
  // Each has options of its own, and so an entry of its own. Those of the call count for nothing.
  const std::string binaries[] = {
      gpu.compile("pvc", {"-options", "-DZEBIN"}),
      gpu.compile("pvc,bmg-g21", {"-options", "-DARCHIVE -cl-opt-disable"}),
      gpu.compile("pvc", {"-options", "-DCONTAINER"}, "add_constant.spv", debian_ocloc)};
  for (const std::string& binary : binaries) {
    gpu.check_as_alone(gpu.program(binary, "-cl-fast-relaxed-math"));
  }
  CHECK(observe(gpu.cache, gpu.stack, gpu.program(binaries[0], "-cl-opt-disable")).verdict() ==
        "hit");
}

TEST_CASE("Level Zero compiles a foreign binary with its options and with some of the call's") {
  ForeignFixture gpu(Host::LevelZero, "pvc");
  const auto code_for = [&](const std::string& own, const std::string& flags) {
    return gpu.check_as_alone(gpu.program(gpu.compile("dg2", {"-options", own}), flags));
  };
  const std::string plain = code_for("-DPLAIN", "-Wno-recompiled-from-ir");
  CHECK(code_for("-ze-opt-large-register-file", "") != plain);
  CHECK(code_for("-DPLAIN", "-ze-opt-large-register-file") != plain);
  CHECK(code_for("-ze-opt-disable", "") != plain);
  code_for("-ze-intel-enable-auto-large-GRF-mode -ze-opt-level=O2",
           "-ze-opt-greater-than-4GB-buffer-required");

  const std::string binary = gpu.compile("dg2");
  CHECK(observe(gpu.cache, gpu.stack, gpu.program(binary, "-zet-profile-flags 1")).verdict() ==
        "uncacheable");
}

TEST_CASE("a foreign binary keeps its specialization constants") {
  ForeignFixture gpu(GENERATE(Host::GpuOpenCl, Host::LevelZero));
  const auto made_with = [&](const std::string& value) {
    const std::string binary = gpu.cache.scratch / (value + ".bin");
    expect_success(
        run_bare(Stack::sid_gpu("pvc"), ze_client({"--constant", "1=" + value, "--save", binary,
                                                   test_program("add_constant.spv")})));
    return gpu.program(binary);
  };
  Arguments nine = made_with("9");
  const std::string code = gpu.check_as_alone(nine);
  CHECK(gpu.check_as_alone(made_with("11")) != code);
  if (!gpu.is_level_zero()) {
    nine.insert(nine.end(), {"constant", "13"});
    CHECK(gpu.check_as_alone(nine) != code);
  }
}

TEST_CASE("a binary that the driver loads is left alone") {
  ForeignFixture gpu(Host::LevelZero);
  gpu.check_untouched(gpu.program(gpu.compile("dg2")));
  gpu.check_untouched(gpu.program(gpu.compile("pvc,acm-g10")));
  // We take this one for foreign, but the driver is told to take any binary.
  const std::string sibling = gpu.compile("acm-g11");
  gpu.check_as_alone(gpu.program(sibling));
  gpu.cache.variables["ForceCompatibilityMode"] = "1";
  gpu.check_untouched(gpu.program(sibling));

  ForeignFixture compatible(Host::LevelZero, "lnl");
  compatible.check_untouched(compatible.program(compatible.compile("bmg-g21")));
  compatible.check_untouched(compatible.program(compatible.compile("pvc,bmg")));
  // The driver looks for no member of this name.
  compatible.check_as_alone(compatible.program(compatible.compile("pvc,bmg-g21")));

  ForeignFixture leo(Host::Leo);
  leo.check_untouched(leo.program(leo.compile("dg2")));
  ForeignFixture old(Host::OldOpenCl);
  old.check_untouched(old.program(old.compile("tgllp", {}, "add_constant.spv", debian_ocloc)));
}

TEST_CASE("OpenCL's compile of bindless code for the right GPU is cached") {
  ForeignFixture gpu(Host::GpuOpenCl);
  gpu.check_untouched(gpu.program(gpu.compile("dg2", {"-stateful_address_mode", "bindful"})));
  gpu.check_as_alone(gpu.program(gpu.compile("dg2")));
  gpu.check_as_alone(gpu.program(gpu.compile("pvc,acm-g10", {"-options", "-DARCHIVE"})));
}

TEST_CASE("a compile of a binary for another GPU replaces what a build has made of it") {
  ForeignFixture gpu(Host::GpuOpenCl);
  const Arguments arguments = {test_program("audit/binary_client"), gpu.compile("pvc"), "compile",
                               "yes"};
  const std::string alone = gpu.run_alone(arguments);
  CHECK_THAT(alone, contains("compile 0, type 1, kernel -45"));
  for (int run = 0; run < 2; ++run) {
    CHECK(gpu.cache.run_ok(gpu.stack, arguments).output == alone);
  }
}

TEST_CASE("a thread for which a library's constructor waits can load a binary") {
  ForeignFixture gpu(Host::GpuOpenCl, "pvc");
  const Arguments arguments = {"timeout",
                               "-s",
                               "KILL",
                               "30",
                               test_program("loaders/waiting_host"),
                               GENERATE(as<std::string>(), "opencl", "level_zero"),
                               test_program("loaders/libwaiting_plugin.so"),
                               gpu.compile("pvc")};
  CAPTURE(arguments);
  CHECK(gpu.cache.run_ok(gpu.stack, arguments).output == "status 0\n");
}

TEST_CASE("the compile of older code for Xe3, which assumes another cache policy, is cached") {
  ForeignFixture gpu(GENERATE(Host::GpuOpenCl, Host::LevelZero), "ptl");
  const std::string binary = gpu.compile("ptl-h", {"-stateful_address_mode", "bindful"});
  gpu.check_untouched(gpu.program(binary));
  // The driver tells the age from the version in this note.
  std::string bytes = read_file(binary);
  const std::string note("IntelGT\0"
                         "1.",
                         10);
  write_file(binary, bytes.replace(bytes.find(note) + note.size(), 2, "59"));
  gpu.check_as_alone(gpu.program(binary));
}

TEST_CASE("a binary that is passed as intermediate language is taken for a binary") {
  ForeignFixture gpu(GENERATE(Host::GpuOpenCl, Host::Leo), "pvc");
  const auto as_il = [&](const std::string& binary) {
    Arguments program = gpu.program(binary);
    program.insert(program.end(), {"il", "yes"});
    return program;
  };
  gpu.check_untouched(as_il(gpu.compile("pvc")));
  const std::string foreign = gpu.compile("dg2");
  gpu.check_as_alone(as_il(foreign));
  CHECK(observe(gpu.cache, gpu.stack, gpu.program(foreign)).verdict() == "hit");
}

TEST_CASE("a foreign binary for some of a context's GPUs") {
  ForeignFixture gpu(Host::GpuOpenCl, "pvc");
  gpu.cache.variables["CreateMultipleRootDevices"] = "2";
  const std::string binary = gpu.compile("dg2");
  Arguments second = gpu.program(binary);
  second.insert(second.end(), {"device", "1"});
  gpu.check_as_alone(second);

  const auto with = [&](const Arguments& more, const std::string& verdict) {
    Arguments program = {test_program("audit/binary_client"), binary, "log", "no"};
    program.insert(program.end(), more.begin(), more.end());
    const Observation run = observe(gpu.cache, gpu.stack, program);
    CHECK(run.verdict() == verdict);
    CHECK(run.result.output == gpu.run_alone(program));
  };
  with({"builds", "2"}, "hit");
  with({"also", binary}, "hit");
  with({"also", gpu.compile("dg2", {"-options", "-cl-opt-disable"})}, "uncacheable");
}

TEST_CASE("a large foreign binary is built in parts") {
  ForeignFixture gpu(GENERATE(Host::GpuOpenCl, Host::LevelZero));
  const std::string binary = gpu.compile("pvc", {}, "parts/plain.spv");
  const Arguments program =
      gpu.is_level_zero()
          ? ze_client({"--native", "--no-log", "--kernel", "_ZTS3K12", binary})
          : Arguments{test_program("audit/binary_client"), binary, "kernel", "_ZTS3K12"};
  const std::string output = gpu.run_alone(program);
  CHECK(gpu.cache.run_ok(gpu.stack, program).output == output);
  CHECK(observe(gpu.cache, gpu.stack, program).added.builds == 0);
  const std::vector<ListedEntry> entries = gpu.cache.entries();
  REQUIRE_FALSE(entries.empty());
  CHECK_THAT(field_of_key(gpu.cache, entries.front().key, "part"), contains(" of 24"));
  // Its log and its binary take the whole.
  gpu.check_as_alone(gpu.program(binary));
}

TEST_CASE("require-hit denies the compile of a foreign binary, and a record rebuilds it") {
  ForeignFixture gpu(GENERATE(Host::GpuOpenCl, Host::Leo, Host::LevelZero));
  const Arguments program = gpu.program(gpu.compile("pvc,bmg-g21"));
  gpu.cache.run_ok(gpu.stack, program);
  Cache other;
  other.variables = gpu.cache.variables;
  os::Command strict = other.run_command(gpu.stack, program);
  strict.environment["SYCLCACHE_MODE"] = "require-hit";
  const os::ProcessResult denied = run(strict);
  CHECK_FALSE(denied.succeeded());
  CHECK_THAT(denied.errors, contains("SYCLCACHE_MODE is require-hit"));
  run_ok(gpu.stack.wrap(other.command(
      "precompile", {"--target", "native", "--from-cache", "--source-dir", gpu.cache.root})));
  CHECK(observe(other, strict).verdict() == "hit");
}

TEST_CASE("a DPC++ program for another GPU compiles nothing the second time") {
  Cache cache;
  cache.variables["ONEAPI_DEVICE_SELECTOR"] = GENERATE("opencl:gpu", "level_zero:gpu");
  const Arguments program = {test_program("forms_only_pvc"), "--build-only"};
  CHECK(observe(cache, Stack::sid_gpu("dg2"), program).verdict() == "stored");
  CHECK(observe(cache, Stack::sid_gpu("dg2"), program).verdict() == "hit");
  CHECK(observe(cache, Stack::sid_gpu("pvc"), program).added.builds == 0);
}

} // namespace syclcache::test
