#include "entrant.hpp"
#include "os/text.hpp"
#include "sections.hpp"
#include "timing.hpp"

#include <algorithm>
#include <thread>

namespace syclcache::benchmark {
namespace {

/// The platform's most likely cache against ours. With none, a crowd does the same work as with an
/// empty one, and each such run takes a minute. Parts are off, so that only the sharing counts.
void measure_crowd_on(const Platform& platform, CacheKind peer, Report& report,
                      const Effort& effort) {
  const int processes = effort.size(16, 2);
  test::Arguments program = platform.many_images(1);
  program.front() = large_image_program(effort.brief);
  const auto crowd = [&](const os::Command& command) {
    return time_copies(command, processes) / 1000;
  };
  Contender alone = cold(platform, CacheKind::None, program, [](const os::Command& command) {
    return timed_run(command).milliseconds / 1000;
  });
  alone.name = "one process alone";
  std::int64_t most_builds = 0;
  const Contender ours{name_of(CacheKind::Ours), [&] {
                         const Entrant entrant(platform, CacheKind::Ours);
                         const double time =
                             crowd(entrant.command(program, {{"SYCLCACHE_PARTS", "off"}}));
                         most_builds = std::max(most_builds, entrant.cache().stats().builds);
                         return time;
                       }};
  const Table table{
      concat(processes, " processes, one large image, empty cache (", platform.name, ')'), "s",
      take_turns(effort.rounds(3), {alone, cold(platform, peer, program, crowd), ours})};
  report.add(table);
  report.target("compiles", static_cast<double>(most_builds), Bound::AtMost, 1, "");
  report.target("faster than " + name_of(peer),
                ratios(table.row(name_of(peer)), table.last()).median(), Bound::AtLeast, 8, "x");
  Report::remark(concat("these cores compile ", std::thread::hardware_concurrency(),
                        " at a time, and the more they are, the less time one compile saves"));
}

} // namespace

void measure_crowd(Report& report, const Effort& effort) {
  measure_crowd_on(Platform::cpu(), CacheKind::Dpcpp, report, effort);
  measure_crowd_on(Platform::gpu_level_zero(), CacheKind::Driver, report, effort);
}

} // namespace syclcache::benchmark
