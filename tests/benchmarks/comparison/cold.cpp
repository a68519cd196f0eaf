#include "entrant.hpp"
#include "os/text.hpp"
#include "sections.hpp"
#include "timing.hpp"

namespace syclcache::benchmark {

void measure_cold(Report& report, const Effort& effort) {
  const int images = effort.size(25, 1);
  for (const Platform& platform : Platform::all()) {
    std::vector<Contender> contenders;
    for (const CacheKind kind : kinds_on(platform)) {
      contenders.push_back(cold(platform, kind, platform.many_images(images), whole_process));
      if (kind == CacheKind::Dpcpp || kind == CacheKind::Driver) {
        contenders.back().max_rounds = 3;
      }
    }
    const Table table{
        concat("Cold run of ", images, " images, whole process (", platform.name, ')'), "ms",
        take_turns(effort.rounds(15), contenders)};
    report.add(table);
    report.target("against no cache", ratios(table.last(), table.rows.front()).median(),
                  Bound::AtMost, 1.02, "x");
  }
}

} // namespace syclcache::benchmark
