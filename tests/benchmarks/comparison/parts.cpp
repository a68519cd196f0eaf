#include "entrant.hpp"
#include "os/text.hpp"
#include "sections.hpp"
#include "timing.hpp"

namespace syclcache::benchmark {
namespace {

/// One image of heavy kernels, of which a first run uses a few.
struct Image {
  std::string program;
  int kernels;
  int few;
  double least_gain;

  test::Arguments using_kernels(const Platform& platform, int count) const {
    return {test::test_program(program), platform.is_gpu ? "create" : "run", concat(count)};
  }
};

/// Returns each round's ratio of the time under syclcache to the time alone.
Series compare_first_runs(const Platform& platform, const Image& image, int count, int rounds,
                          Report& report) {
  const test::Arguments program = image.using_kernels(platform, count);
  const Table table{concat("First run, ", count, " of ", image.kernels, " kernels, build phase (",
                           platform.name, ')'),
                    "ms",
                    take_turns(rounds, {cold(platform, CacheKind::None, program, build_phase),
                                        cold(platform, CacheKind::Ours, program, build_phase)}),
                    count == image.few && platform.name == Platform::gpu_level_zero().name};
  report.add(table);
  return ratios(table.last(), table.rows.front());
}

void compare_second_runs_of_all(const Platform& platform, const Image& image, int rounds,
                                Report& report) {
  const test::Arguments program = image.using_kernels(platform, image.kernels);
  // A run with parts off leaves the whole image, which later runs find first.
  const Entrant with_whole(platform, CacheKind::Ours);
  timed_run(with_whole.command(program, {{"SYCLCACHE_PARTS", "off"}}));
  Contender whole = warm(with_whole, program, whole_process);
  whole.name = "whole entry";
  const Table table{concat("Second run, every kernel, whole process (", platform.name, ')'), "ms",
                    take_turns(rounds, {whole, warm(Entrant(platform, CacheKind::Ours), program,
                                                    whole_process)})};
  report.add(table);
  report.target("against one whole entry", ratios(table.last(), table.rows.front()).median(),
                Bound::AtMost, 1.05, "x");
}

void compare_second_runs_of_few(const Platform& platform, const Image& image, int rounds,
                                Report& report) {
  const test::Arguments program = image.using_kernels(platform, image.few);
  const Table table{
      concat("Second run, ", image.few, " of ", image.kernels, " kernels, build phase (",
             platform.name, ')'),
      "ms",
      take_turns(rounds, {warm(Entrant(platform, CacheKind::Driver), program, build_phase),
                          warm(Entrant(platform, CacheKind::Ours), program, build_phase)})};
  report.add(table);
  report.target("faster than the driver's cache", ratios(table.rows.front(), table.last()).median(),
                Bound::AtLeast, 3, "x");
}

} // namespace

void measure_parts(Report& report, const Effort& effort) {
  for (const Platform& platform :
       effort.brief ? std::vector{Platform::gpu_level_zero()} : Platform::all()) {
    const Image image =
        platform.is_gpu ? Image{"heavy_kernels", 64, 2, 12} : Image{"heavy_kernels_100", 100, 3, 8};
    report.target(
        "faster than alone",
        1 / compare_first_runs(platform, image, image.few, effort.rounds(3), report).median(),
        Bound::AtLeast, image.least_gain, "x");
    report.target(
        "against alone",
        compare_first_runs(platform, image, image.kernels, effort.rounds(5), report).median(),
        Bound::AtMost, 1.2, "x");
    compare_second_runs_of_all(platform, image, effort.rounds(41), report);
    if (platform.is_gpu) {
      compare_second_runs_of_few(platform, image, effort.rounds(41), report);
    }
  }
}

} // namespace syclcache::benchmark
