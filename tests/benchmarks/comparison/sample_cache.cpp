#include "sample_cache.hpp"

#include "os/text.hpp"
#include "sample_entries.hpp"
#include "timing.hpp"

#include <algorithm>
#include <stdexcept>

namespace syclcache::benchmark {

SampleCache::SampleCache(int count, std::uint64_t binary_size)
    : count_(count), binary_size_(binary_size) {
  fill();
}

void SampleCache::fill() {
  size_ = fill_with_samples(cache_.root, count_, binary_size_);
  write_back(cache_.root);
}

SampleCache::Cost SampleCache::cost_of(const os::Command& command) {
  constexpr double megabytes_in_kibibyte = 1024e-6;
  test::need_installed("/usr/bin/time");
  const TimedRun run = timed_run(test::launched_by(
      {"/bin/sh", "-c", "exec /usr/bin/time --format 'peak: %M' \"$@\" >/dev/null", "sh"},
      command));
  return {run.milliseconds, sum_after("peak: ", run.result.errors) * megabytes_in_kibibyte};
}

Contender SampleCache::verb(const std::string& name, const test::Arguments& arguments) {
  std::string title = name;
  for (const std::string& argument : arguments) {
    title += argument.starts_with("--") ? ' ' + argument : "";
  }
  return {title, [this, title, command = cache_.command(name, arguments)] {
            const Cost cost = cost_of(command);
            peaks_[title] = std::max(peaks_[title], cost.megabytes);
            return cost.milliseconds;
          }};
}

Contender SampleCache::find(const std::string& name, const test::Arguments& arguments) {
  const os::Command command =
      test::launched_by({"find", cache_.root}, test::clean_command(cache_.scratch, arguments));
  return {name, [command] { return cost_of(command).milliseconds; }};
}

Contender SampleCache::read_headers() {
  return find("head -c 4096 of all", {"-type", "f", "-exec", "head", "-qc", "4096", "{}", "+"});
}

Contender SampleCache::read_all() {
  return find("cat of all", {"-type", "f", "-exec", "cat", "{}", "+"});
}

test::Arguments SampleCache::tenth_less() const {
  return {"--max-size", concat(size_ - size_ / 10)};
}

Contender SampleCache::with_refill(Contender remover) {
  remover.measure = [this, name = remover.name, remove = remover.measure] {
    const double milliseconds = remove();
    if (cache_.json("stats")["entries"].integer() >= count_) {
      throw std::runtime_error(concat('\'', name, "' removed nothing"));
    }
    fill();
    return milliseconds;
  };
  return remover;
}

} // namespace syclcache::benchmark
