#include "entrant.hpp"
#include "os/text.hpp"
#include "sections.hpp"
#include "timing.hpp"

#include <algorithm>

namespace syclcache::benchmark {
namespace {

struct Calls {
  double all = 0;
  double writing = 0;
};

bool writes(std::string_view call) {
  constexpr std::string_view signs[] = {"write", "O_CREAT", "O_WRONLY", "O_RDWR", "utime",
                                        "mkdir", "rename",  "link",     "chmod",  "truncate"};
  return std::any_of(std::begin(signs), std::end(signs), [&](std::string_view sign) {
    const std::size_t at = call.find(sign);
    // The name of a call counts only as such, and not inside a path.
    return at != std::string_view::npos && (sign.starts_with("O_") || at < call.find('('));
  });
}

/// The calls of one run that name the cache's folder, or a descriptor inside it.
Calls calls_in_run(const Entrant& entrant, const test::Arguments& program) {
  const std::string trace = entrant.cache().scratch / "trace";
  // Outside of the simulated GPU's own /usr, which has no strace.
  timed_run(test::launched_by(
      test::strace({"-f", "-y", "-s", "0", "-e", "trace=%file,%desc", "-o", trace}),
      entrant.command(program)));
  Calls calls;
  for (const std::string& line : split(test::read_file(trace), "\n")) {
    if (line.find(entrant.cache().root) != std::string::npos &&
        line.find(" resumed>") == std::string::npos) {
      ++calls.all;
      calls.writing += writes(line) ? 1 : 0;
    }
  }
  return calls;
}

} // namespace

void measure_calls(Report& report, const Effort& effort) {
  const Platform platform = Platform::gpu_opencl();
  const int further_hits = effort.size(10, 1);
  Table table{concat("File system calls in each further hit (", platform.name, ')'), "calls"};
  Calls each;
  Calls first;
  for (const CacheKind kind : {CacheKind::Dpcpp, CacheKind::Driver, CacheKind::Ours}) {
    const Entrant entrant(platform, kind);
    timed_run(entrant.command(platform.many_images(1 + further_hits)));
    first = calls_in_run(entrant, platform.many_images(1));
    const Calls more = calls_in_run(entrant, platform.many_images(1 + further_hits));
    each = {(more.all - first.all) / further_hits, (more.writing - first.writing) / further_hits};
    table.rows.push_back({name_of(kind), {each.all}});
  }
  report.add(table);
  report.target("calls", each.all, Bound::AtMost, 5, "");
  report.target("calls that write", each.writing, Bound::AtMost, 0, "");
  Report::remark(concat("once a process, to check the root and add to the counters: ",
                        rounded(first.all - each.all), " calls"));
}

} // namespace syclcache::benchmark
