// The key knows a compiler by what it is, not by where it lies or when it got there.
#include "os/library.hpp"
#include "os/text.hpp"
#include "support/answers.hpp"
#include "support/catch.hpp"
#include "support/client.hpp"
#include "support/observation.hpp"
#include "support/paths.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>

namespace syclcache::test {
namespace {

constexpr char system_libraries[] = "/usr/lib/x86_64-linux-gnu/";

/// Copies a file or a folder, with new times and without symbolic links, and returns the new path.
std::string copy(const Scratch& scratch, const std::string& from, const std::string& name) {
  need_installed(from);
  scratch.folder(name.substr(0, name.rfind('/')));
  run_ok(clean_command(scratch, {"cp", "--recursive", "--dereference", from, name}));
  return scratch / name;
}

void change_build_id(const std::string& library) {
  const std::string id = os::read_library(library).build_id;
  std::string bytes;
  for (std::size_t digit = 0; digit < id.size(); digit += 2) {
    bytes += static_cast<char>(std::stoi(id.substr(digit, 2), nullptr, 16));
  }
  flip_byte(library, read_file(library).find(bytes));
  REQUIRE(os::read_library(library).build_id != id);
}

void use_driver(Cache& cache, const std::string& library) {
  cache.variables["OCL_ICD_VENDORS"] = cache.scratch.write("copy.icd", library);
}

/// Copies Debian 12's GPU driver and makes the cache's commands use it. Returns its libigc.
std::string use_copy_of_gpu_driver(Cache& cache) {
  const auto copy_library = [&cache](const std::string& name) {
    return copy(cache.scratch, system_libraries + name, "copy/" + name);
  };
  use_driver(cache, copy_library("intel-opencl/libigdrcl.so"));
  copy_library("libigdfcl.so.1");
  cache.variables["LD_LIBRARY_PATH"] = cache.scratch / "copy";
  return copy_library("libigc.so.1");
}

/// The same for PoCL, which finds its other parts relative to the library that this returns.
std::string use_copy_of_pocl(Cache& cache) {
  const auto copy_part = [&cache](const std::string& path) {
    return copy(cache.scratch, path, "copy" + path);
  };
  copy_part("/usr/share/pocl");
  copy_part(concat(system_libraries, "pocl"));
  std::string library = copy_part(concat(system_libraries, "libpocl.so.2"));
  use_driver(cache, library);
  return library;
}

/// The same for Intel's CPU runtime. Links stand in for the 400 MB beside its main library.
std::string use_copy_of_cpu_runtime(Cache& cache) {
  const std::string folder = concat(paths::rig_dir, "/dpcpp/lib/intel-ocl-cpu");
  run_ok(clean_command(cache.scratch, {"cp", "--recursive", "--symbolic-link", folder, "copy"}));
  std::string library = copy(cache.scratch, folder + "/libintelocl.so", "copy/libmoved.so");
  use_driver(cache, library);
  return library;
}

struct Driver {
  Stack (*stack)();
  std::string (*use_copy)(Cache&);
  bool runs_kernels;

  /// Makes sure that `library`, if one is given, was loaded.
  std::string verdict(const Cache& cache, const std::string& library = {}) const {
    Arguments program = client({write_kernel(cache.scratch, 1)});
    program.insert(program.begin(), {"env", "LD_DEBUG=libs"});
    if (!runs_kernels) {
      program.emplace_back("--build-only");
    }
    const Observation seen = observe(cache, stack(), program);
    CHECK(seen.result.output == (runs_kernels ? result_line(1) : "built\n"));
    CHECK_THAT(seen.result.errors, contains("calling init: " + library));
    return seen.verdict();
  }
};

constexpr Driver gpu_driver = {[] { return Stack::debian12_gpu("pvc"); }, use_copy_of_gpu_driver,
                               false};
constexpr Driver pocl = {Stack::pocl, use_copy_of_pocl, true};
constexpr Driver cpu_runtime = {Stack::intel_cpu, use_copy_of_cpu_runtime, true};

} // namespace

TEST_CASE("another build of the compiler under the same driver version is a miss") {
  const Driver driver = GENERATE(gpu_driver, pocl);
  Cache cache;
  CHECK(driver.verdict(cache) == "stored");

  const std::string compiler = driver.use_copy(cache);
  change_build_id(compiler);
  CHECK(driver.verdict(cache, compiler) == "stored");
  CHECK(driver.verdict(cache, compiler) == "hit");
  CHECK_THAT(why_it_missed(cache), contains("compiler"));
  CHECK_THAT(why_it_missed(cache), contains("was replaced under the same driver version"));

  const std::vector<ListedEntry> entries = cache.entries();
  REQUIRE(entries.size() == 2);
  const std::string version = field_of_key(cache, entries[0].key, "driver");
  CHECK_FALSE(version.empty());
  CHECK(field_of_key(cache, entries[1].key, "driver") == version);
}

TEST_CASE("the compiler of a second GPU driver does not hide the device's own") {
  Cache cache;
  const std::string compiler = gpu_driver.use_copy(cache);
  // It is loaded first. Only its name and its build id matter.
  cache.variables["LD_PRELOAD"] =
      copy(cache.scratch, concat(system_libraries, "libzstd.so.1"), "other/libigc.so.0");
  CHECK(gpu_driver.verdict(cache, compiler) == "stored");
  CHECK(gpu_driver.verdict(cache, compiler) == "hit");
  change_build_id(compiler);
  CHECK(gpu_driver.verdict(cache, compiler) == "stored");
}

TEST_CASE("a copy of the driver, with other paths and times, is a hit") {
  const Driver driver = GENERATE(gpu_driver, pocl, cpu_runtime);
  Cache cache;
  CHECK(driver.verdict(cache) == "stored");
  const std::string library = driver.use_copy(cache);
  CHECK(driver.verdict(cache, library) == "hit");
}

TEST_CASE("a driver that cannot be identified still compiles and links SPIR-V") {
  const Stack stack = cpu_runtime.stack();
  Cache cache;
  cpu_runtime.use_copy(cache);
  std::remove((cache.scratch / "copy/cl.cfg").c_str());
  cache.scratch.write("copy/cl.cfg", std::string(2 << 20, '\n'));
  const Observation seen = observe(
      cache, stack,
      {test_program("opencl_transcript"), "spirv", "run", test_program("add_constant.spv")});
  CHECK_THAT(seen.result.output, contains("result: 12"));
  CHECK(seen.verdict() == "uncacheable");
}

TEST_CASE("a copy of syclcache and of the cache, with other paths and times, is a hit") {
  const Stack stack = Stack::pocl();
  Cache cache;
  const Arguments program = client({write_kernel(cache.scratch, 1)});
  CHECK(observe(cache, stack, program).verdict() == "stored");

  const auto copy_part = [&cache](const std::string& path) {
    return copy(cache.scratch, path, "prefix" + path.substr(std::strlen(paths::build_dir)));
  };
  const std::string hooks = copy_part(paths::hook_dir);
  cache.root = copy(cache.scratch, cache.root, "elsewhere/cache");
  cache.variables["LD_DEBUG"] = "libs";
  os::Command command = cache.run_command(stack, program);
  std::ranges::replace(command.arguments, std::string(paths::cli), copy_part(paths::cli));

  const Observation seen = observe(cache, command);
  CHECK_THAT(seen.result.errors, contains("calling init: " + hooks));
  CHECK(seen.result.output == result_line(1));
  CHECK(seen.verdict() == "hit");
}

TEST_CASE("a copy of a program with its headers is a hit, unless their path is in the code") {
  const Stack stack = each_stack_that_runs_kernels();
  const bool uses_path = GENERATE(false, true);
  const Cache cache;
  copy(cache.scratch, test_program("opencl_client"), "first/client");
  cache.scratch.write("first/include/value.h",
                      uses_path ? "enum { VALUE = sizeof(__FILE__) };\n" : "enum { VALUE = 1 };\n");
  cache.scratch.write("first/kernel.cl",
                      "#include <value.h>\n"
                      "kernel void compute(global uint* out) {\n"
                      "  out[get_global_id(0)] = get_global_id(0) + VALUE;\n}\n");
  const auto verdict_in = [&](const std::string& prefix) {
    const Observation seen = observe(cache, stack,
                                     {prefix + "/client", "--options",
                                      concat("-I ", prefix, "/include"), prefix + "/kernel.cl"});
    const auto path_size = static_cast<int>(prefix.size() + sizeof "/include/value.h");
    CHECK(seen.result.output == result_line(uses_path ? path_size : 1));
    return seen.verdict();
  };
  CHECK(verdict_in(cache.scratch / "first") == "stored");
  CHECK(verdict_in(copy(cache.scratch, cache.scratch / "first", "opt/second")) ==
        (uses_path ? "stored" : "hit"));
}

} // namespace syclcache::test
