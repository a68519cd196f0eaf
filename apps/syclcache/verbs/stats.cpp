#include "admin/listing.hpp"
#include "output/reports.hpp"
#include "output/table.hpp"
#include "store/counters.hpp"

#include <cmath>

namespace syclcache::cli {
namespace {

struct Count {
  Counter counter;
  std::string_view member;
  std::string_view label;
};

constexpr Count counts[] = {
    {Counter::Hits, "hits", "Hits"},
    {Counter::Misses, "misses", "Misses"},
    {Counter::Builds, "builds", "Builds"},
    {Counter::Stores, "stores", "Stores"},
    {Counter::Corrupt, "corrupt", "Corrupt"},
    {Counter::Rejected, "rejected", "Rejected"},
    {Counter::Uncacheable, "uncacheable", "Uncacheable"},
    {Counter::Evictions, "evictions", "Evictions"},
    {Counter::TooLarge, "too_large", "Too large"},
    {Counter::Errors, "errors", "Errors"},
};

ExitStatus stats(const Invocation& invocation) {
  const Settings& settings = invocation.settings();
  const auto tree = admin::open_for_maintenance(settings.dir);
  if (tree && tree->is_marked() && invocation.has("--zero")) {
    zero_counters(*tree);
  }
  const Counters counters = tree ? read_counters(*tree) : Counters{};
  const admin::Occupancy occupancy = tree ? admin::measure(*tree) : admin::Occupancy{};
  const auto hits = static_cast<double>(counters[Counter::Hits]);
  const double hit_rate =
      hits == 0 ? 0 : hits / (hits + static_cast<double>(counters[Counter::Misses]));
  const os::Duration build_time(counters[Counter::BuildTime]);
  const os::Duration time_saved(counters[Counter::TimeSaved]);

  if (invocation.wants_json()) {
    JsonWriter json;
    json.member("dir", settings.dir).member("entries", occupancy.entries);
    json.member("size", occupancy.disk_size).member("max_size", settings.max_size);
    for (const Count& count : counts) {
      json.member(count.member, counters[count.counter]);
    }
    json.member("hit_rate", hit_rate).member("build_seconds", build_time);
    json.member("saved_seconds", time_saved).finish();
  } else {
    const std::string limit =
        settings.max_size == 0 ? ", no limit" : " of " + format_size(settings.max_size);
    Table table({Column{}, Column{}});
    table.add_row({"Cache", settings.dir});
    table.add_row({"Entries", concat(occupancy.entries)});
    table.add_row({"Size", format_size(occupancy.disk_size) + limit});
    table.add_row({"Hit rate", concat(std::lround(hit_rate * 100), '%')});
    table.add_row({"Time saved", format_duration(time_saved)});
    table.add_row({"Time building", format_duration(build_time)});
    for (const Count& count : counts) {
      table.add_row({std::string(count.label), concat(counters[count.counter])});
    }
    table.flush();
  }
  return report_errors(occupancy.errors);
}

} // namespace

Verb stats_verb() {
  return {.name = "stats",
          .summary = "Show the size, the counters and the time saved",
          .options = {{"--zero", "", "Set the counters to zero first"}, json_option},
          .examples = {"syclcache stats", "syclcache stats --json | jq .hit_rate"},
          .action = stats};
}

} // namespace syclcache::cli
