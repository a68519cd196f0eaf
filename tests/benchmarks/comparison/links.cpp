#include "entrant.hpp"
#include "os/text.hpp"
#include "sections.hpp"
#include "timing.hpp"

namespace syclcache::benchmark {

void measure_links(Report& report, const Effort& effort) {
  const test::Arguments program = {test::test_program("features"), "--build-only", "link"};
  for (const Platform& platform : Platform::all()) {
    std::vector<Contender> contenders;
    for (const CacheKind kind : kinds_on(platform)) {
      contenders.push_back(warm(Entrant(platform, kind), program, build_phase));
    }
    const Table table{concat("Warm run that links two bundles, build phase (", platform.name, ')'),
                      "ms", take_turns(effort.rounds(11), contenders)};
    report.add(table);
    const Series& dpcpp = table.row(name_of(CacheKind::Dpcpp));
    report.target("faster than " + dpcpp.name, ratios(dpcpp, table.last()).median(), Bound::AtLeast,
                  10, "x");
  }
}

} // namespace syclcache::benchmark
