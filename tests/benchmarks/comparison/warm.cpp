#include "entrant.hpp"
#include "os/text.hpp"
#include "sections.hpp"
#include "timing.hpp"

namespace syclcache::benchmark {

void measure_warm(Report& report, const Effort& effort) {
  const int images = effort.size(100, 2);
  for (const Platform& platform : Platform::all()) {
    std::vector<Contender> contenders;
    for (const CacheKind kind : kinds_on(platform)) {
      const Entrant entrant(platform, kind);
      contenders.push_back(warm(entrant, platform.many_images(images), whole_process));
      entrant.check_is_in_use();
    }
    contenders.front().max_rounds = 1;
    const Table table{
        concat("Warm run of ", images, " images, whole process (", platform.name, ')'), "ms",
        take_turns(effort.rounds(61), contenders)};
    report.add(table);
    for (const Series& peer : std::span(table.rows).subspan(1, table.rows.size() - 2)) {
      report.target("against " + peer.name, ratios(table.last(), peer).median(), Bound::AtMost,
                    1.02, "x");
    }
  }
}

} // namespace syclcache::benchmark
