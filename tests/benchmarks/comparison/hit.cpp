#include "entrant.hpp"
#include "os/text.hpp"
#include "sections.hpp"
#include "support/paths.hpp"
#include "timing.hpp"

namespace syclcache::benchmark {
namespace {

/// The microseconds that a hit spends in each part of the process, on average over one run.
struct Shares {
  /// DPC++, with its cache if that is on.
  double runtime = 0;
  /// Between the two stopwatches: our layer, if it is on.
  double layer = 0;
  double driver = 0;
  double bare_read = 0;
};

struct Workload {
  test::Arguments program;
  int hits = 0;
  double allowed_reads = 0;
};

/// The program with a stopwatch_layer above and one below the place of our layer.
Shares shares_in_run(const Entrant& entrant, const Workload& workload,
                     const os::Environment& more_variables = {}) {
  const std::string stopwatch = concat(test::paths::build_dir, "/tests/benchmarks/libstopwatch_");
  std::string layers = stopwatch + "below.so:";
  if (entrant.kind() == CacheKind::Ours) {
    layers += concat(test::paths::hook_dir, "/libsyclcache-opencl-layer.so:");
  }
  // After `syclcache run`, which would put our layer below both.
  test::Arguments program = {"/usr/bin/env",
                             concat("OPENCL_LAYERS=", layers, stopwatch, "above.so")};
  program.insert(program.end(), workload.program.begin(), workload.program.end());
  const std::string output = timed_run(entrant.command(program, more_variables)).result.output;
  const auto each = [&](std::string_view label) {
    return 1000 * sum_after(label, output) / workload.hits;
  };
  return {.runtime = each("built in ") - each("above, calls: "),
          .layer = each("above, calls: ") - each("below, calls: "),
          .driver = each("below, calls: "),
          .bare_read = each("above, reads: ")};
}

void compare_hits(const Platform& platform, const Workload& workload, int rounds, Report& report) {
  const Entrant dpcpp(platform, CacheKind::Dpcpp);
  const Entrant ours(platform, CacheKind::Ours);
  timed_run(dpcpp.command(workload.program));
  // DPC++ caches whole images, so the comparison is with a whole entry.
  timed_run(ours.command(workload.program, {{"SYCLCACHE_PARTS", "off"}}));
  const std::vector<test::ListedEntry> entries = ours.cache().entries();
  std::string paths;
  for (const test::ListedEntry& entry : entries) {
    paths += entry.path + '\n';
  }

  Series own{name_of(CacheKind::Ours)};
  Series peer{name_of(CacheKind::Dpcpp)};
  Series read{"a bare read of the entry"};
  Series driver;
  Series peers_driver;
  for (int round = 0; round < rounds; ++round) {
    const Shares with_dpcpp = shares_in_run(dpcpp, workload);
    const Shares with_ours = shares_in_run(ours, workload);
    // Each run is the other's zero: DPC++ without its cache, and the stopwatches without a layer.
    own.samples.push_back(with_ours.layer - with_dpcpp.layer);
    peer.samples.push_back(with_dpcpp.runtime - with_ours.runtime);
    driver.samples.push_back(with_ours.driver);
    peers_driver.samples.push_back(with_dpcpp.driver);
    // In a run of its own, since a read leaves the processor's caches warm for the lookup.
    read.samples.push_back(shares_in_run(ours, workload, {{"STOPWATCH_READS", paths}}).bare_read);
  }
  report.add({concat("Own time in each of ", workload.hits, " hits of ", entries.at(0).size / 1000,
                     " KB (", platform.name, ')'),
              "us",
              {peer, read, own}});
  report.target("against DPC++'s cache", own.median() / peer.median(), Bound::AtMost, 1.0 / 3, "x");
  report.target("against a bare read", ratios(own, read).median(), Bound::AtMost,
                workload.allowed_reads, "x");
  Report::remark(concat("the driver's time: ", rounded(driver.median()), " us, and ",
                        rounded(peers_driver.median()), " us with DPC++'s cache"));
}

} // namespace

void measure_hit(Report& report, const Effort& effort) {
  const int small = effort.size(100, 2);
  const int large = effort.size(15, 2);
  const std::string many_images = test::test_program("many_kernels");
  const std::string one_image = large_image_program(effort.brief);
  // DPC++ keeps what it has built in a context, so each hit on one image needs a new context.
  for (const Workload& workload : {Workload{{many_images, concat(small), "1"}, small, 3},
                                   Workload{{one_image, "1", concat(large)}, large, 2}}) {
    for (const Platform& platform : {Platform::cpu(), Platform::gpu_opencl()}) {
      compare_hits(platform, workload, effort.rounds(11), report);
    }
  }
}

} // namespace syclcache::benchmark
