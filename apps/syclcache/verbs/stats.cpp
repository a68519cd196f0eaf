#include "admin/statistics.hpp"
#include "admin/walk.hpp"
#include "options/cache_options.hpp"
#include "output/counts.hpp"
#include "output/phrases.hpp"
#include "output/prometheus.hpp"
#include "output/reports.hpp"
#include "output/table.hpp"
#include "store/size_limit.hpp"

namespace syclcache::cli {
namespace {

/// Reading this many headers takes a tenth of a second on a local disk, and seconds over a network.
constexpr std::uint64_t unasked_breakdown_limit = 10'000;

void print_statistics_as_json(const admin::Statistics& statistics, std::uint64_t max_size,
                              std::span<const admin::Statistics> read_only) {
  const Counters& counters = statistics.counters;
  JsonWriter json;
  json.member("dir", statistics.root).member("entries", statistics.entries);
  json.member("size", statistics.size).member("max_size", max_size);
  for (const Count& count : counter_names) {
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
  for (const Count& count : counter_names) {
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
