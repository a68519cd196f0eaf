#include "entrant.hpp"
#include "os/text.hpp"
#include "sections.hpp"
#include "support/client.hpp"
#include "timing.hpp"

#include <thread>

namespace syclcache::benchmark {
namespace {

struct Comparison {
  std::string title;
  int rounds;
  double target;
  bool in_chart = false;
};

void compare(const Comparison& what, const std::vector<Contender>& contenders, Report& report) {
  const Table table{what.title, "ms", take_turns(what.rounds, contenders), what.in_chart};
  report.add(table);
  report.target("against " + contenders.front().name,
                ratios(table.last(), table.rows.front()).median(), Bound::AtMost, what.target, "x");
}

/// Returns a command line that runs four copies of the program. They share one sandbox, as the
/// ranks of a job share a machine.
test::Arguments four_ranks_of(test::Arguments program) {
  program.insert(
      program.begin(),
      {"/bin/bash", "-c",
       R"(for _ in 1 2 3 4; do "$@" & all+=($!); done; for p in "${all[@]}"; do wait $p || exit; done)",
       "-"});
  return program;
}

void compare_sycl_runs(const Platform& platform, const Effort& effort, Report& report) {
  const int images = effort.size(100, 4);
  const test::Arguments all = platform.many_images(images);
  const test::Arguments few = platform.many_images(2);
  const auto first_run = [&](CacheKind kind, const test::Arguments& program) {
    return cold(platform, kind, program, whole_process);
  };
  const std::string where = concat(" (", platform.name, ')');
  using enum CacheKind;
  compare({concat("First run, ", images, " images, all used", where), effort.rounds(7), 0.62,
           !platform.is_gpu},
          {first_run(None, all), first_run(Ours, all)}, report);
  Contender one = first_run(None, all);
  one.name = "one process alone";
  compare({concat("Four cold ranks, ", images, " images", where), effort.rounds(3), 0.75},
          {one, first_run(Ours, four_ranks_of(all))}, report);
  const auto without_pool = [&] {
    const Entrant entrant(platform, Ours);
    return whole_process(entrant.command(few, {{"SYCLCACHE_AHEAD", "off"}}));
  };
  compare({concat("First run, 2 of 100 images", where), effort.rounds(31), 1.05},
          {first_run(None, few), {"ahead = off", without_pool}, first_run(Ours, few)}, report);

  const Entrant entrant(platform, Ours);
  const Contender on = warm(entrant, all, whole_process);
  const os::Command without = entrant.command(all, {{"SYCLCACHE_AHEAD", "off"}});
  compare({concat("Warm run, ", images, " images", where), effort.rounds(41), 1.01},
          {{"ahead = off", [&] { return whole_process(without); }}, on}, report);

  // The first row is the program's own account of its builds, with no worker beside it.
  const Entrant recorded(platform, Ours);
  const auto own_builds = [&] {
    const double before = recorded.cache().json("stats")["build_seconds"].number();
    timed_run(recorded.command(all, {{"SYCLCACHE_MODE", "rebuild"}}));
    return (recorded.cache().json("stats")["build_seconds"].number() - before) * 1000;
  };
  own_builds();
  const auto precompile = [&] {
    const test::Cache cache;
    const char* api = platform.device_selector.starts_with("opencl") ? "opencl" : "level_zero";
    return whole_process(platform.stack.wrap(
        cache.command("precompile", {"--target", "native", "--api", api, "-j1", "--from-cache",
                                     "--source-dir", recorded.cache().root})));
  };
  compare({concat("precompile --target native --from-cache -j1", where), effort.rounds(3), 1.1},
          {{"its own builds", own_builds}, {"precompile", precompile}}, report);
}

/// Measures a first run on the current driver, with the cache that a run on Debian 12's has left.
void compare_after_upgrade(Comparison what, const test::Arguments& program,
                           const test::Arguments& earlier_program, Report& report) {
  const Platform platform = Platform::gpu_opencl();
  Platform earlier = platform;
  earlier.stack = test::Stack::debian12_gpu("pvc");
  const Entrant before(earlier, CacheKind::Ours);
  timed_run(before.command(earlier_program));
  const std::string pack = before.cache().scratch / "pack";
  test::expect_success(before.cache().cli("export", {pack}));
  const auto ours = [&] {
    const Entrant entrant(platform, CacheKind::Ours);
    test::expect_success(entrant.cache().cli("import", {pack}));
    return whole_process(entrant.command(program));
  };
  what.title += " (simulated GPU)";
  compare(
      what,
      {cold(platform, CacheKind::None, program, whole_process), {name_of(CacheKind::Ours), ours}},
      report);
}

} // namespace

void measure_ahead(Report& report, const Effort& effort) {
  for (const Platform& platform : effort.brief ? std::vector{Platform::cpu()} : Platform::all()) {
    compare_sycl_runs(platform, effort, report);
  }
  const test::Scratch scratch;
  const int sources = effort.size(40, 3);
  test::Arguments arguments = {"--build-only"};
  for (int value = 1; value <= sources; ++value) {
    arguments.push_back(test::write_slow_kernel(scratch, value, 2));
  }
  const test::Arguments program = test::client(arguments);
  compare_after_upgrade(
      {concat("First run after a driver upgrade, ", sources, " OpenCL C programs"),
       effort.rounds(3), 0.65, true},
      program, program, report);
  // The arithmetic must outlast the builds.
  test::Arguments busy(program.begin(), program.begin() + effort.size(10, 3));
  busy.insert(busy.end(), {"--crunch", concat(effort.size(5000, 100))});
  compare_after_upgrade({"The same for 8 of them, with every core busy", effort.rounds(5), 1.05},
                        busy, program, report);
  Report::remark(concat("this machine has ", std::thread::hardware_concurrency(), " cores"));
}

} // namespace syclcache::benchmark
