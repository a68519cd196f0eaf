#include "os/text.hpp"
#include "sample_cache.hpp"
#include "sections.hpp"

namespace syclcache::benchmark {

void measure_upkeep(Report& report, const Effort& effort) {
  SampleCache cache(effort.size(100'000, 200), 12'000);
  // The last contender is the yardstick, and the first `verbs` are held to it.
  const auto compare = [&](std::string_view title, const std::vector<Contender>& contenders,
                           std::size_t verbs, double limit) {
    const Table table{concat(title, ", ", cache.count(), " entries of 12 KB"), "ms",
                      take_turns(effort.rounds(5), contenders)};
    report.add(table);
    for (const Series& row : std::span(table.rows).first(verbs)) {
      report.target(concat(row.name, " against ", table.last().name),
                    ratios(row, table.last()).median(), Bound::AtMost, limit, "x");
    }
  };

  compare("Verbs that read every header",
          {cache.verb("list"), cache.verb("list", {"--json"}),
           cache.verb("prune", {"--stale", "--dry-run"}), cache.read_headers()},
          3, 3);
  compare("Checking every byte", {cache.verb("verify"), cache.read_all()}, 1, 1.5);

  test::Arguments dry_run = cache.tenth_less();
  dry_run.emplace_back("--dry-run");
  compare("Verbs that read no entry, or few, and remove none",
          {cache.verb("list", {"--limit", "20"}), cache.verb("prune"), cache.verb("prune", dry_run),
           cache.find_sizes()},
          3, 3);

  // A tenth of the samples were last used over 28 days ago.
  compare(
      "Removing a tenth",
      {cache.with_refill(cache.verb("prune", cache.tenth_less())),
       cache.with_refill(cache.verb("prune", {"--older-than", "28d"})),
       cache.with_refill(cache.find("find -delete", {"-type", "f", "-mtime", "+27", "-delete"})),
       cache.find_sizes()},
      2, 3);

  for (const auto& [verb, megabytes] : cache.peaks()) {
    report.target("memory of " + verb, megabytes, Bound::Below, 100, " MB");
  }
}

} // namespace syclcache::benchmark
