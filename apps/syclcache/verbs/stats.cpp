#include "admin/own_store.hpp"
#include "admin/statistics.hpp"
#include "options/cache_options.hpp"
#include "os/text.hpp"
#include "output/console.hpp"
#include "output/phrases.hpp"
#include "output/reports.hpp"
#include "store/counters.hpp"
#include "store/size_limit.hpp"

#include <cstdint>
#include <span>
#include <string_view>

// `stats` prints the cache's size and counters as a table, as JSON or as metrics for Prometheus.
namespace syclcache::cli {
namespace {

/// CounterNames holds a counter's names in every form of `stats`.
struct CounterNames {
  Counter counter;
  std::string_view member;
  std::string_view label;
  std::string_view meaning;
};

constexpr CounterNames counter_names[] = {
    {Counter::Hits, "hits", "Hits", "Requests that an entry answered."},
    {Counter::Misses, "misses", "Misses", "Cacheable requests that no entry answered."},
    {Counter::Builds, "builds", "Builds", "Compiles and links that somebody waited for."},
    {Counter::BuiltAhead, "built_ahead", "Built ahead",
     "Entries that idle cores built as guesses."},
    {Counter::UsedAhead, "used_ahead", "Used ahead", "Guesses that a program then used."},
    {Counter::Stores, "stores", "Stores", "Entries written."},
    {Counter::Corrupt, "corrupt", "Corrupt", "Entries that a lookup found damaged."},
    {Counter::Rejected, "rejected", "Rejected", "Entries that the driver refused."},
    {Counter::Uncacheable, "uncacheable", "Uncacheable", "Requests that had to bypass the cache."},
    {Counter::Evictions, "evictions", "Evictions", "Entries that were evicted or pruned."},
    {Counter::TooLarge, "too_large", "Too large", "Results that alone exceeded the size limit."},
    {Counter::Errors, "errors", "Errors", "Reads and writes of a store that failed."},
};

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

/// Prints Prometheus's text format. Every sample has the label `dir`, so that the files of several
/// caches can lie side by side.
void print_metrics(const admin::Statistics& statistics, std::uint64_t max_size,
                   std::span<const admin::Statistics> read_only) {
  const std::string dir = metric_label("dir", statistics.root);
  const auto single = [&dir](std::string_view name, std::string_view meaning, const auto& value) {
    print_metric_heading(name, meaning);
    print_sample(name, dir, concat(value));
  };
  const Counters& counters = statistics.counters;
  single("entries", "Entries in the cache.", statistics.entries);
  single("profiles", "Profiles of programs in the cache.", statistics.profiles);
  single("size_bytes", "Disk space that the entries take.", statistics.size);
  single("max_size_bytes", "The size limit; 0 if there is none.", max_size);
  for (const CounterNames& count : counter_names) {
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

/// Reading this many headers takes a tenth of a second on a local disk, and seconds over a network.
constexpr std::uint64_t unasked_breakdown_limit = 10'000;

void print_statistics_as_json(const admin::Statistics& statistics, std::uint64_t max_size,
                              std::span<const admin::Statistics> read_only) {
  const Counters& counters = statistics.counters;
  JsonWriter json;
  json.member("dir", statistics.root).member("entries", statistics.entries);
  json.member("profiles", statistics.profiles);
  json.member("size", statistics.size).member("max_size", max_size);
  for (const CounterNames& count : counter_names) {
    json.member(count.member, counters[count.counter]);
  }
  json.member("hit_rate", statistics.hit_rate());
  json.member("build_seconds", os::Duration(counters[Counter::BuildTime]));
  json.member("saved_seconds", os::Duration(counters[Counter::TimeSaved]));
  json.member("maybe_saved_seconds", os::Duration(counters[Counter::TimeMaybeSaved]));
  json.key("read_only").begin_array();
  for (const admin::Statistics& store : read_only) {
    json.begin_object().member("dir", store.root).member("entries", store.entries);
    json.member("size", store.size).end();
  }
  json.end();
  if (!statistics.devices) {
    json.key("devices").null().finish();
    return;
  }
  json.key("devices").begin_array();
  for (const admin::DeviceShare& share : *statistics.devices) {
    json.begin_object().member_or_null("api", share.api).member_or_null("device", share.device);
    json.member_or_null("driver", share.driver).member("entries", share.entries);
    json.member("size", share.size).member("build_seconds", share.build_time).end();
  }
  json.finish();
}

std::string percentage(double share) {
  return concat(rounded(share * 100), '%');
}

std::string size_against_limit(std::uint64_t size, std::uint64_t limit) {
  return limit == 0
             ? format_size(size) + ", no limit"
             : concat(format_size(size), " of ", format_size(limit), " (",
                      percentage(static_cast<double>(size) / static_cast<double>(limit)), ')');
}

void print_device_shares(std::span<const admin::DeviceShare> shares) {
  Table table({{"DEVICE", Alignment::Left, 20},
               {"API"},
               {"DRIVER", Alignment::Left, 12},
               {"ENTRIES", Alignment::Right},
               {"SIZE", Alignment::Right},
               {"BUILD TIME", Alignment::Right}});
  for (const admin::DeviceShare& share : shares) {
    table.add_row({share.api.empty() ? "(damaged or unreadable)" : or_dash(share.device),
                   or_dash(share.api), or_dash(share.driver), concat(share.entries),
                   format_size(share.size), format_duration(share.build_time)});
  }
  print("\n");
  table.flush();
}

void print_statistics(const admin::Statistics& statistics, std::uint64_t max_size,
                      std::span<const admin::Statistics> read_only) {
  const Counters& counters = statistics.counters;
  Table table({Column{}, Column{}});
  table.add_row({"Cache", statistics.root});
  table.add_row({"Entries", concat(statistics.entries)});
  table.add_row({"Profiles", concat(statistics.profiles)});
  table.add_row({"Size", size_against_limit(statistics.size, max_size)});
  for (const admin::Statistics& store : read_only) {
    table.add_row({"Read-only", concat(store.root, ": ", entry_count(store.entries), ", ",
                                       format_size(store.size))});
  }
  table.add_row({"Hit rate", percentage(statistics.hit_rate())});
  table.add_row({"Time saved", format_duration(os::Duration(counters[Counter::TimeSaved]))});
  if (const os::Duration maybe(counters[Counter::TimeMaybeSaved]); maybe.count() > 0) {
    table.add_row(
        {"Maybe saved", format_duration(maybe) + " more, unless another cache had the code"});
  }
  table.add_row({"Time building", format_duration(os::Duration(counters[Counter::BuildTime]))});
  for (const CounterNames& count : counter_names) {
    table.add_row({std::string(count.label), concat(counters[count.counter])});
  }
  table.flush();
  if (!statistics.devices) {
    print("\nAdd --by-device for the breakdown by device and driver, which reads every entry.\n");
  } else if (!statistics.devices->empty()) {
    print_device_shares(*statistics.devices);
  }
}

ExitStatus stats(const Invocation& invocation) {
  const Settings& settings = invocation.settings();
  const bool wants_metrics = invocation.has("--prometheus");
  if (wants_metrics && invocation.wants_json()) {
    throw InvalidValue("--prometheus and --json are two formats. Choose one.");
  }
  note_other_caches(invocation);
  if (invocation.has("--zero")) {
    if (const auto tree = admin::open_for_maintenance(settings.dir); tree && tree->is_marked()) {
      zero_counters(*tree);
    }
  }
  // Series that came and went with the number of entries would be of no use to a monitor.
  const bool wants_breakdown = wants_metrics || invocation.has("--by-device");
  const admin::Statistics statistics = admin::gather_statistics(
      settings.dir, wants_breakdown ? UINT64_MAX : unasked_breakdown_limit);
  std::vector<std::string> errors = statistics.errors;
  std::vector<admin::Statistics> read_only;
  for (const std::string& root : read_only_roots(invocation)) {
    const admin::Statistics& store = read_only.emplace_back(admin::gather_statistics(root, 0));
    errors.insert(errors.end(), store.errors.begin(), store.errors.end());
  }
  const auto print_all = wants_metrics             ? print_metrics
                         : invocation.wants_json() ? print_statistics_as_json
                                                   : print_statistics;
  print_all(statistics, limit_in_force(settings).size, read_only);
  return report_errors(errors);
}

} // namespace

Verb stats_verb() {
  return {.name = "stats",
          .summary = "Show the size, the counters and the time saved",
          .options = {{"--zero", "", "Set the counters to zero first"},
                      {"--by-device", "", "Break down by device and driver, however long it takes"},
                      {"--prometheus", "", "Print metrics for the node exporter's text files"},
                      json_option},
          .examples = {"syclcache stats", "syclcache stats --json | jq .hit_rate",
                       "syclcache stats --prometheus > new && mv new syclcache.prom"},
          .bad_configuration = BadConfiguration::RefuseIfMisleading,
          .pending_entries = PendingEntries::WaitBriefly,
          .action = stats};
}

} // namespace syclcache::cli
