#include "entrant.hpp"
#include "os/text.hpp"
#include "sections.hpp"
#include "timing.hpp"

namespace syclcache::benchmark {

void measure_own_programs(Report& report, const Effort& effort) {
  const Platform platform = Platform::gpu_level_zero();
  const auto in_seconds = [](const os::Command& command) { return whole_process(command) / 1000; };
  for (const auto& [title, path] : effort.own_programs) {
    report.add({concat(title, " (simulated GPU)"), "s",
                take_turns(effort.rounds(1), {cold(platform, CacheKind::None, {path}, in_seconds),
                                              cold(platform, CacheKind::Ours, {path}, in_seconds)}),
                true});
  }
}

} // namespace syclcache::benchmark
