// The C interface, the examples and the benchmark, as programs linked to libsyclcache.so.
#include "support/paths.hpp"
#include "system/hook/level_zero.hpp"

namespace syclcache::test {
namespace {

/// Not under `syclcache run`: the program finds the cache by itself.
os::Command linked(const Cache& cache, Arguments program) {
  os::Command command = clean_command(cache.scratch, std::move(program));
  command.environment["SYCLCACHE_DIR"] = cache.root;
  return command;
}

std::string built_file(std::string_view name) {
  return test_program(concat("../../", name));
}

void check_built_once(const Stack& stack, const Arguments& program, const std::string& output) {
  const Cache cache;
  for (const char* verdict : {"stored", "hit"}) {
    const Observation run = observe(cache, stack.wrap(linked(cache, program)));
    CHECK(run.verdict() == verdict);
    CHECK(run.result.output == output);
  }
  CHECK(cache.stats().builds == 1);
}

/// The figure before `unit` in the line of the benchmark's output that starts with `title`.
std::uint64_t figure(const std::string& output, std::string_view title, std::string_view unit) {
  for (const std::string& line : split(output, "\n")) {
    const std::size_t end = line.find(unit);
    if (line.starts_with(title) && end != std::string::npos) {
      return parse_unsigned(split(line.substr(0, end), " ").back()).value();
    }
  }
  throw std::runtime_error(concat("the benchmark printed no ", unit, " for ", title));
}

} // namespace

TEST_CASE("the OpenCL example gets correct results, and builds once") {
  check_built_once(each_stack_that_runs_kernels(), {built_file("apps/example/library_opencl")},
                   "1024 results correct\n");
}

TEST_CASE("the Level Zero example creates its kernel, and builds once") {
  const Driver driver = GENERATE(Driver::Debian12, Driver::Sid);
  CAPTURE(driver);
  check_built_once(
      gpu_of(driver),
      {built_file("apps/example/library_level_zero"), test_program("add_seven.spv"), "compute"},
      "compute, arguments: 1\n");
}

TEST_CASE("the simulated GPU accepts the Level Zero example's launch, though it runs nothing") {
  const Cache cache;
  const Arguments example = {built_file("apps/example/library_level_zero"),
                             test_program("add_seven.spv"), "compute", "--launch"};
  CHECK_THAT(run_ok(gpu_of(Driver::Debian12).wrap(linked(cache, example))).output,
             contains("out[7] = "));
}

TEST_CASE("kernels, programs and bundles from C give correct results, cold and warm") {
  const Cache cache;
  os::Command tour = Stack::intel_cpu().wrap(
      linked(cache, {test_program("capi/tour"), test_program("add_constant.spv"),
                     ze_file("importer.spv"), ze_file("exporter.spv")}));
  const Observation cold = observe(cache, tour);
  CHECK(trim(cold.result.output).size() == 32);
  CHECK(cold.added.stores == 7);

  tour.environment["WARM"] = "1";
  const Observation warm = observe(cache, tour);
  CHECK(warm.result.output == cold.result.output);
  CHECK(warm.added.stores == 0);
  // The source with the mistake.
  CHECK(warm.added.builds == 1);
}

TEST_CASE("mistakes in C give a status and a message, and a failed callback stores nothing") {
  const Cache cache;
  const std::string version = run_ok(linked(cache, {test_program("capi/misuse")})).output;
  CHECK(cache.cli("--version").output == "syclcache " + version);
  CHECK(cache.entries().size() == 1);
  CHECK(cache.litter().empty());
}

TEST_CASE("get_or_build builds once for processes in C and C++ that ask at once") {
  const Cache cache;
  const std::string in_c = test_program("capi/own_compiler_c");
  const std::string in_cpp = test_program("capi/own_compiler_cpp");
  std::vector<os::Command> commands;
  for (int pair = 0; pair < 4; ++pair) {
    commands.push_back(linked(cache, {in_c, "stressed"}));
    commands.push_back(linked(cache, {in_cpp, "stressed"}));
  }
  std::string errors;
  for (const os::ProcessResult& result : run_together(commands)) {
    CHECK(expect_success(result).output == "desserts");
    errors += result.errors;
  }
  CHECK(errors == "building\n");

  CHECK(run_ok(linked(cache, {in_c, "drawer"})).output == "reward");
  CHECK(run_ok(linked(cache, {in_cpp, "drawer"})).errors.empty());
  CHECK(cache.stats().builds == 2);
}

TEST_CASE("the library's exception is caught by its type outside of the library") {
  const Cache cache;
  os::Command command = linked(cache, {test_program("capi/own_compiler_cpp"), "text"});
  command.environment["SYCLCACHE_MODE"] = "require-hit";
  const os::ProcessResult result = run(command);
  CHECK(result.status == 1);
  CHECK_THAT(result.errors, contains("error 9: ") && !contains("building"));
}

TEST_CASE("a kernel in memory costs no allocation, and a kernel in a user's file no template",
          "[allocator]") {
  built_file("tests/benchmarks/benchmark_lookup");
  const Scratch scratch;
  const Arguments benchmark = {concat(paths::source_dir, "/scripts/benchmark-library"), "--brief",
                               "--built", paths::build_dir};
  const std::string output = run_ok(Stack::pocl().wrap(clean_command(scratch, benchmark))).output;
  CAPTURE(output);
  CHECK(figure(output, "first fetch", " allocations") > 0);
  CHECK(figure(output, "C++, in memory", " allocations") == 0);
  // One for each handle.
  CHECK(figure(output, "C, in memory", " allocations") == figure(output, "C, in memory", " calls"));
  CHECK(figure(output, "C++, a file with 10:", " weak") ==
        figure(output, "C++, a file with 1:", " weak"));
}

} // namespace syclcache::test
