// The recipes that need no batch system around them. scripts/try-slurm-recipes has the rest.
#include "support/observation.hpp"
#include "support/paths.hpp"
#include "system/ocloc.hpp"

namespace syclcache::test {
namespace {

os::Command recipe(const Scratch& scratch, const std::string& name, Arguments arguments) {
  arguments.insert(arguments.begin(), concat(paths::source_dir, "/scripts/recipes/", name));
  os::Command command = clean_command(scratch, std::move(arguments));
  const std::string cli = paths::cli;
  command.environment["PATH"].insert(0, cli.substr(0, cli.rfind('/')) + ':');
  return command;
}

} // namespace

TEST_CASE("The tasks of a job array compile each input once between them") {
  const Setup setup;
  Arguments arguments = {"--dir", setup.root, "--ocloc", setup.ocloc, "--target", "pvc"};
  for (const int number : {1, 2, 3}) {
    arguments.push_back(setup.scratch.write(concat(number, ".cl"), kernel_adding(number)));
  }
  const auto task = [&](const char* index, const char* first, const char* count) {
    os::Command command = recipe(setup.scratch, "precompile-array.sbatch", arguments);
    command.environment.insert(setup.variables.begin(), setup.variables.end());
    command.environment.insert({{"SLURM_ARRAY_TASK_ID", index},
                                {"SLURM_ARRAY_TASK_MIN", first},
                                {"SLURM_ARRAY_TASK_MAX", "2"},
                                {"SLURM_ARRAY_TASK_COUNT", count}});
    return run(command);
  };
  CHECK_THAT(task("0", "0", "3").errors, contains("--array=1-N"));
  CHECK_THAT(task("2", "2", "1").errors, contains("SHARDS"));

  expect_success(task("1", "1", "2"));
  CHECK(setup.entries().size() < 3);
  expect_success(task("2", "1", "2"));
  CHECK(setup.entries().size() == 3);
  CHECK(setup.compilations().size() == 3);
}

TEST_CASE("A CI job finds what the one before it built, and outlives a damaged pack") {
  const Scratch scratch;
  const std::string pack = scratch / "kernels.tar.zst";
  const auto job = [&](const char* mode) {
    os::Command command = recipe(
        scratch, "ci-job",
        {pack, test_program("opencl_client"), "--build-only", test_program("add_seven.spv")});
    command.environment["SYCLCACHE_MODE"] = mode;
    return run(Stack::debian12_gpu("pvc").wrap(command));
  };
  CHECK(!job("require-hit").succeeded());
  CHECK_THAT(expect_success(job("on")).errors, contains("0 hits, 1 build"));
  CHECK_THAT(expect_success(job("require-hit")).errors, contains("1 hit, 0 builds"));

  write_file(pack, read_file(pack).substr(0, 100));
  CHECK_THAT(expect_success(job("on")).errors, contains("0 hits, 1 build"));
  CHECK(job("require-hit").succeeded());
}

} // namespace syclcache::test
