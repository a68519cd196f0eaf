#include "output/prometheus.hpp"

#include "os/text.hpp"
#include "output/console.hpp"
#include "output/counts.hpp"
#include "output/quoting.hpp"

namespace syclcache::cli {
namespace {

/// One byte that is not UTF-8 would make the collector drop the whole file.
std::string metric_label(std::string_view name, std::string_view value) {
  return concat(name, "=\"", with_backslashes(printable(value), "\\\""), '"');
}

std::string metric_seconds(os::Duration time) {
  return std::to_string(std::chrono::duration<double>(time).count());
}

void print_metric_heading(std::string_view name, std::string_view meaning) {
  print(concat("# HELP syclcache_", name, ' ', meaning, "\n# TYPE syclcache_", name,
               name.ends_with("_total") ? " counter\n" : " gauge\n"));
}

void print_sample(std::string_view name, std::string_view labels, std::string_view value) {
  print(concat("syclcache_", name, '{', labels, "} ", value, '\n'));
}

} // namespace

void print_metrics(const admin::Statistics& statistics, std::uint64_t max_size,
                   std::span<const admin::Statistics> read_only) {
  const std::string dir = metric_label("dir", statistics.root);
  const auto single = [&dir](std::string_view name, std::string_view meaning, const auto& value) {
    print_metric_heading(name, meaning);
    print_sample(name, dir, concat(value));
  };
  const Counters& counters = statistics.counters;
  single("entries", "Entries in the cache.", statistics.entries);
  single("size_bytes", "Disk space that the entries take.", statistics.size);
  single("max_size_bytes", "The size limit; 0 if there is none.", max_size);
  for (const Count& count : counter_names) {
    single(concat(count.member, "_total"), count.meaning, counters[count.counter]);
  }
  single("build_seconds_total", "Time spent in real compiles and links.",
         metric_seconds(os::Duration(counters[Counter::BuildTime])));
  single("saved_seconds_total", "Build time that hits have saved.",
         metric_seconds(os::Duration(counters[Counter::TimeSaved])));
  single("maybe_saved_seconds_total", "Build time of hits that another cache may have had too.",
         metric_seconds(os::Duration(counters[Counter::TimeMaybeSaved])));

  const auto by_store = [&](std::string_view name, std::string_view meaning,
                            std::uint64_t admin::Statistics::* value) {
    print_metric_heading(name, meaning);
    for (const admin::Statistics& store : read_only) {
      print_sample(name, concat(dir, ',', metric_label("store", store.root)), concat(store.*value));
    }
  };
  if (!read_only.empty()) {
    by_store("read_only_entries", "Entries in a read-only store.", &admin::Statistics::entries);
    by_store("read_only_size_bytes", "Disk space that they take.", &admin::Statistics::size);
  }

  if (!statistics.devices || statistics.devices->empty()) {
    return;
  }
  const auto by_device = [&](std::string_view name, std::string_view meaning, const auto& value) {
    print_metric_heading(name, meaning);
    for (const admin::DeviceShare& share : *statistics.devices) {
      print_sample(name,
                   concat(dir, ',', metric_label("api", share.api), ',',
                          metric_label("device", share.device), ',',
                          metric_label("driver", share.driver)),
                   concat(value(share)));
    }
  };
  by_device("device_entries", "Entries for one device and driver.",
            [](const admin::DeviceShare& share) { return share.entries; });
  by_device("device_size_bytes", "Disk space of the entries for one device and driver.",
            [](const admin::DeviceShare& share) { return share.size; });
  by_device("device_build_seconds", "Time that it took to build those entries.",
            [](const admin::DeviceShare& share) { return metric_seconds(share.build_time); });
}

} // namespace syclcache::cli
