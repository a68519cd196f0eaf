#include "entrant.hpp"
#include "os/text.hpp"
#include "sections.hpp"
#include "timing.hpp"

namespace syclcache::benchmark {
namespace {

void compare_starts(const std::string& title, const std::vector<Contender>& contenders, int rounds,
                    Report& report) {
  const Table table{title, "ms", take_turns(rounds, contenders)};
  report.add(table);
  report.target("added", differences(table.last(), table.rows.front()).median(), Bound::Below, 4,
                " ms");
}

} // namespace

void measure_startup(Report& report, const Effort& effort) {
  const auto doing_nothing = [](CacheKind kind) {
    return warm(Entrant(Platform::cpu(), kind), {"/bin/true"}, whole_process);
  };
  compare_starts("A program that does nothing",
                 {doing_nothing(CacheKind::None), doing_nothing(CacheKind::Ours)},
                 effort.rounds(201), report);

  // The hooks are whole, and know the device, only after the first request. A program can make
  // one without compiling only if it has a cache, so DPC++'s is the yardstick.
  for (const Platform& platform : Platform::all()) {
    const auto with_one_hit = [&](CacheKind kind) {
      return warm(Entrant(platform, kind), platform.many_images(1), whole_process);
    };
    compare_starts(concat("A SYCL program with one hit, whole process (", platform.name, ')'),
                   {with_one_hit(CacheKind::Dpcpp), with_one_hit(CacheKind::Ours)},
                   effort.rounds(61), report);
  }
}

} // namespace syclcache::benchmark
