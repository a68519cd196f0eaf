#include "entrant.hpp"
#include "os/text.hpp"
#include "sections.hpp"
#include "timing.hpp"

namespace syclcache::benchmark {
namespace {

void compare_cold_runs(const Platform& platform, const std::string& name,
                       const test::Arguments& program, int rounds, Report& report) {
  std::vector<Contender> contenders;
  for (const CacheKind kind : kinds_on(platform)) {
    contenders.push_back(cold(platform, kind, program, whole_process));
    if (kind == CacheKind::Dpcpp || kind == CacheKind::Driver) {
      contenders.back().max_rounds = 3;
    }
  }
  const Table table{concat("Cold run of ", name, ", whole process (", platform.name, ')'), "ms",
                    take_turns(rounds, contenders)};
  report.add(table);
  report.target("against no cache", ratios(table.last(), table.rows.front()).median(),
                Bound::AtMost, 1.02, "x");
}

} // namespace

void measure_cold(Report& report, const Effort& effort) {
  // What a miss costs hardly depends on the kernel, so the smallest kernels are the worst case.
  const int images = effort.size(20, 2);
  for (const Platform& platform : Platform::all()) {
    compare_cold_runs(platform, concat(images, " small images"), platform.many_images(images),
                      effort.rounds(21), report);
    if (!effort.brief) {
      compare_cold_runs(platform, "3 large kernels", platform.large_kernels(), effort.rounds(15),
                        report);
    }
  }
}

} // namespace syclcache::benchmark
