// OpenCL loaders that have no layers, and several loaders in one process.
#include "support/answers.hpp"
#include "support/catch.hpp"
#include "support/client.hpp"
#include "support/observation.hpp"
#include "support/paths.hpp"
#include "support/skip.hpp"

#include <filesystem>

namespace syclcache::test {
namespace {

constexpr char system_loader[] = "/usr/lib/x86_64-linux-gnu/libOpenCL.so.1";

std::string cuda_loader() {
  if (!exists(concat(paths::rig_dir, "/cuda/.complete"))) {
    skip("the CUDA toolkit's OpenCL loader is not set up; run scripts/setup-rig");
  }
  return concat(paths::rig_dir, "/cuda/targets/x86_64-linux/lib/libOpenCL.so.1");
}

/// Returns the library with the loader's name changed in it, as a Python wheel has it.
std::string with_private_name(const std::string& library) {
  const std::string_view name = "libOpenCL.so.1";
  std::string bytes = read_file(library);
  for (std::size_t at = 0; (at = bytes.find(name, at)) != std::string::npos;) {
    bytes.replace(at, name.size(), "libOpenCL-1.so");
  }
  return bytes;
}

struct LoadersFixture {
  Cache cache;
  Stack stack = Stack::intel_cpu();

  LoadersFixture() {
    cache.scratch.write(
        "k.cl",
        "#ifndef N\n#define N 1\n#endif\nkernel void compute(global uint* out) { *out = N; }");
    // CUDA's loader takes only a folder, and only with a slash.
    cache.variables["OCL_ICD_VENDORS"] = concat(paths::rig_dir, "/dpcpp/etc/OpenCL/vendors/");
  }

  void use_pocl(const std::string& icd_file) {
    stack = Stack::pocl();
    cache.scratch.write("vendors/pocl.icd", read_file(icd_file));
    cache.variables["OCL_ICD_VENDORS"] = cache.scratch / "vendors/";
  }

  /// Returns the path of a module that finds a private copy of this loader through its RUNPATH.
  std::string wheel_with(const std::string& loader) const {
    cache.scratch.write("wheel/libOpenCL-1.so", with_private_name(loader));
    return cache.scratch.write("wheel/module.so",
                               with_private_name(test_program("loaders/libwheel_module.so")));
  }

  static Arguments program(const std::string& steps) {
    return split(
        concat(test_program("loaders/loaders_client"), '\n', join(split(steps, " "), "\n")), "\n");
  }

  std::string alone(const Arguments& arguments) const {
    os::Command command = clean_command(cache.scratch, arguments);
    command.environment.insert(cache.variables.begin(), cache.variables.end());
    return run_ok(stack.wrap(command)).output;
  }

  /// Checks that a cold and a warm run print what the program does alone, and that only the first
  /// compiles. Returns that text.
  std::string check_cached(const Arguments& arguments, int builds) const {
    std::string expected = alone(arguments);
    const Observation cold = observe(cache, stack, arguments);
    const Observation warm = observe(cache, stack, arguments);
    CHECK(cold.result.output == expected);
    CHECK(warm.result.output == expected);
    CHECK(cold.added.builds == builds);
    CHECK(warm.added.builds == 0);
    CHECK(warm.added.hits == cold.added.hits + builds);
    return expected;
  }
};

} // namespace

TEST_CASE_METHOD(LoadersFixture, "a program that is linked to CUDA's loader is cached",
                 "[linkage]") {
  const Arguments linked = client({write_kernel(cache.scratch, 4)});
  cache.scratch.write("cuda/libOpenCL.so.1", read_file(cuda_loader()));
  cache.variables["LD_LIBRARY_PATH"] =
      concat(cache.scratch / "cuda:", paths::rig_dir, "/dpcpp/lib");
  CHECK(check_cached(linked, 1) == result_line(4));
  const Diagnosis diagnosis(stack.wrap(cache.command("doctor", {"--json"})));
  CHECK_THAT(diagnosis.all, contains("cuda/libOpenCL.so.1") &&
                                contains("ok opencl_hook: intercepted a trial build"));

  // It takes extension functions, and SPIR-V.
  CHECK(observe(cache, stack, many_kernels(2)).verdict() == "stored");
  CHECK(observe(cache, stack, many_kernels(2)).verdict() == "hit");

  // The loader is no part of the key.
  cache.variables.erase("LD_LIBRARY_PATH");
  CHECK(observe(cache, stack, linked).verdict() == "hit");
}

TEST_CASE_METHOD(LoadersFixture, "each loader lists its platforms as it does alone", "[linkage]") {
  use_pocl("/etc/OpenCL/vendors/pocl.icd");
  for (const std::string& file : files_under(concat(paths::rig_dir, "/dpcpp/etc/OpenCL/vendors"))) {
    cache.scratch.write("vendors/cpu.icd",
                        read_file(concat(paths::rig_dir, "/dpcpp/etc/OpenCL/vendors/", file)));
  }
  stack = Stack::intel_cpu();
  const Arguments listing =
      program(concat("open=", cuda_loader(), " platforms open=", system_loader, " platforms"));
  const std::string expected = alone(listing);
  CHECK_THAT(expected, contains("Portable") && contains("Intel"));
  CHECK(cache.run_ok(stack, listing).output == expected);
}

TEST_CASE_METHOD(LoadersFixture, "programs pass between two loaders", "[linkage]") {
  const std::string first = GENERATE("system", "cuda");
  const std::string second = GENERATE("system", "cuda");
  CAPTURE(first, second);
  const auto file = [](const std::string& name) {
    return name == "cuda" ? cuda_loader() : system_loader;
  };
  // Intel's CPU runtime alone would ignore the options of a further build of one program.
  const Arguments steps = program(concat(
      "open=", file(first), " context source=k.cl build=-DN=2 open=", wheel_with(file(second)),
      " platforms run release source=k.cl build=-DN=3 use=0 run release source=k.cl",
      " build-calling=1 run use=0 close use=1 release source=k.cl build=-DN=4 run"));
  CHECK_THAT(check_cached(steps, 4), contains("result 2 of its own") &&
                                         contains("result 3 of its own") &&
                                         contains("result 4 of its own"));
  const Diagnosis diagnosis(stack.wrap(cache.command("doctor", [&] {
    Arguments arguments = {"--json", "--"};
    arguments.insert(arguments.end(), steps.begin(), steps.end());
    return arguments;
  }())));
  CHECK(diagnosis.problems.empty());
  CHECK_THAT(diagnosis.all, contains("also reached by loaders_client, with the loader /") &&
                                contains("wheel/libOpenCL-1.so") && contains("4 hits") &&
                                !contains("also has"));
}

TEST_CASE_METHOD(LoadersFixture, "a hit works in a loader that the hooks never see starting",
                 "[linkage]") {
  const bool has_preload = GENERATE(true, false);
  cache.variables["SYCLCACHE_HOOKS"] = has_preload ? "all" : "opencl";
  check_cached(program(concat("open=", system_loader, " context source=k.cl build=-DN=2 ",
                              has_preload ? "deep=" : "open=", cuda_loader(),
                              " platforms run release source=k.cl build=-DN=3 use=0 run")),
               2);
}

TEST_CASE_METHOD(LoadersFixture, "a loader that is closed and opened again is cached",
                 "[linkage]") {
  const std::string open = "open=" + wheel_with(system_loader);
  std::string steps;
  for (int pass = 0; pass < 12; ++pass) {
    steps += open + " platforms close ";
  }
  check_cached(program(steps + open + " context source=k.cl build run"), 1);
}

TEST_CASE_METHOD(LoadersFixture, "a user's layer stays in each loader that would load it",
                 "[linkage]") {
  cache.variables["OPENCL_LAYERS"] = test_program("libusers_layer.so");
  cache.variables["USERS_LAYER_OPTIONS"] = "-DN=7";
  const std::string output = check_cached(
      program(concat("open=", system_loader, " context open=", wheel_with(system_loader),
                     " platforms source=k.cl build run open=", cuda_loader(),
                     " source=k.cl build run")),
      2);
  CHECK_THAT(output, contains("result 7") && contains("result 1"));
}

TEST_CASE_METHOD(LoadersFixture, "a worker finds the driver of a program with any loader",
                 "[linkage]") {
  // Only a worker stores PoCL's builds. The current one makes a table for each loader that asks.
  const bool is_current = GENERATE(false, true);
  std::string loader = cuda_loader();
  if (is_current) {
    Stack::current_pocl();
    use_pocl(concat(paths::rig_dir, "/pocl/etc/OpenCL/vendors/pocl.icd"));
    loader = read_file(concat(paths::rig_dir, "/pocl/lib/libOpenCL.so.1"));
    loader.replace(loader.find("OPENCL_LAYERS"), 1, "X");
    loader = cache.scratch.write("without-layers.so", loader);
  } else {
    use_pocl("/etc/OpenCL/vendors/pocl.icd");
  }
  const Arguments steps =
      program(concat("open=", wheel_with(loader), " context source=k.cl build run"));
  // The wheel's loader is the only one.
  stack = stack.with(
      {"--ro-bind", cache.scratch.write("empty", ""), std::filesystem::canonical(system_loader)});
  CHECK_THAT(cache.run_ok(stack, steps).output, contains("result 1"));
  const Observation warm = observe(cache, stack, steps);
  CHECK(warm.verdict() == "hit");
  CHECK_THAT(warm.result.output, contains("result 1 of its own"));
}

TEST_CASE_METHOD(LoadersFixture, "a GPU driver that opens another is not taken for a loader",
                 "[linkage]") {
  const Stack gpu = Stack::sid_gpu("pvc");
  cache.variables["EnableLEO"] = GENERATE("0", "1");
  cache.variables["OCL_ICD_VENDORS"] = "/etc/OpenCL/vendors/";
  const std::string loader = GENERATE(std::string(system_loader), cuda_loader());
  const Arguments steps = program(concat("open=", loader, " context source=k.cl build"));
  CHECK(observe(cache, gpu, steps).verdict() == "stored");
  Arguments arguments = {"--json", "--"};
  arguments.insert(arguments.end(), steps.begin(), steps.end());
  CHECK_THAT(Diagnosis(gpu.wrap(cache.command("doctor", arguments))).all,
             contains("1 hit") && !contains("also reached"));
}

TEST_CASE_METHOD(LoadersFixture, "doctor says why a loader without layers was not reached",
                 "[linkage]") {
  const auto diagnose = [this](const std::string& start) {
    Arguments arguments = program(concat(start, cuda_loader(), " context source=k.cl build"));
    arguments.insert(arguments.begin(), {"--json", "--"});
    return Diagnosis(stack.wrap(cache.command("doctor", arguments)));
  };
  CHECK_THAT(diagnose("deep=").problems,
             contains("not reached by loaders_client") && contains("RTLD_DEEPBIND"));
  CHECK_THAT(diagnose(concat("open=", system_loader, " platforms deep=")).all,
             contains("note opencl_hook: loaders_client also has the loader") &&
                 contains("cuda/targets"));
}

} // namespace syclcache::test
