#include "entrant.hpp"
#include "os/text.hpp"
#include "sections.hpp"
#include "timing.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace syclcache::benchmark {
namespace {

double first_run_after_precompile(const Platform& platform, const test::Arguments& program) {
  const Entrant entrant(platform, CacheKind::Ours);
  const test::Cache& cache = entrant.cache();
  timed_run(cache.command(
      "precompile", {"--ocloc", test::sid_ocloc(), "--target", "intel_gpu_pvc", program.front()}));
  const std::int64_t builds = cache.stats().builds;
  const double time = build_phase(entrant.command(program));
  if (cache.stats().builds != builds) {
    throw std::runtime_error("syclcache built something after precompile");
  }
  return time;
}

/// How many times less the last row took than the best of the others.
double lead_over_all(const Table& table) {
  double least = INFINITY;
  for (const Series& row : std::span(table.rows).first(table.rows.size() - 1)) {
    least = std::min(least, ratios(row, table.last()).median());
  }
  return least;
}

} // namespace

void measure_precompiled(Report& report, const Effort& effort) {
  for (const Platform& platform : {Platform::gpu_level_zero(), Platform::gpu_opencl()}) {
    const test::Arguments program = platform.large_kernels();
    std::vector<Contender> contenders;
    for (const CacheKind kind : kinds_on(platform)) {
      contenders.push_back(cold(platform, kind, program, build_phase));
    }
    contenders.back().measure = [&] { return first_run_after_precompile(platform, program); };
    const Table table{concat("First run after precompile, build phase (", platform.name, ')'), "ms",
                      take_turns(effort.rounds(5), contenders),
                      platform.name == Platform::gpu_level_zero().name};
    report.add(table);
    report.target("faster than the fastest other", lead_over_all(table), Bound::AtLeast, 50, "x");
    if (effort.brief) {
      return;
    }
  }
}

} // namespace syclcache::benchmark
