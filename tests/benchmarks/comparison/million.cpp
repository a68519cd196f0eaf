#include "os/text.hpp"
#include "sample_cache.hpp"
#include "sections.hpp"

namespace syclcache::benchmark {

void measure_million(Report& report, const Effort& effort) {
  // Each entry takes one block, so that a million fit in 4 GB of the page cache.
  constexpr std::uint64_t binary_size = 2000;
  SampleCache small(effort.size(100'000, 20), binary_size);
  SampleCache large(effort.size(1'000'000, 200), binary_size);

  // Returns how much the time for each entry grows.
  const auto compare = [&](const std::function<Contender(SampleCache&)>& contender_on) {
    const auto for_each_entry = [&](SampleCache& cache) {
      return Contender{
          concat(cache.count(), " entries"),
          [&cache, whole = contender_on(cache).measure] { return 1000 * whole() / cache.count(); }};
    };
    const Table table{contender_on(small).name + ", for each entry of 2 KB", "us",
                      take_turns(effort.rounds(3), {for_each_entry(large), for_each_entry(small)})};
    report.add(table);
    return ratios(table.rows.front(), table.last()).median();
  };

  // The kernel's own tables slow down too.
  compare(&SampleCache::find_sizes);
  const std::pair<std::string, test::Arguments> verbs[] = {
      {"list", {}},
      {"list", {"--json"}},
      {"verify", {}},
      {"prune", {}},
      {"prune", {"--max-size", "1M", "--dry-run"}}};
  for (const auto& verb : verbs) {
    const double growth =
        compare([&verb](SampleCache& cache) { return cache.verb(verb.first, verb.second); });
    report.target("growth of the time for each entry", growth, Bound::AtMost, 1.5, "x");
  }
  for (const auto& [verb, megabytes] : large.peaks()) {
    report.target("memory of " + verb, megabytes, Bound::Below, 100, " MB");
  }
}

} // namespace syclcache::benchmark
