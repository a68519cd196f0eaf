#include "output/precompile_report.hpp"

#include "config/units.hpp"
#include "os/text.hpp"
#include "output/console.hpp"
#include "output/json_writer.hpp"
#include "output/phrases.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace syclcache::cli {
namespace {

std::string_view place_of(const Destination& destination) {
  return destination.device_index ? destination.device.name : destination.target->name;
}

void add_once(std::vector<std::string>& list, std::string_view item) {
  if (std::find(list.begin(), list.end(), item) == list.end()) {
    list.emplace_back(item);
  }
}

/// Inputs and places, gathered under what is to be said of them.
class Remarks {
public:
  void add(const std::string& name, const Destination* destination, const std::string& remark) {
    Subjects& subjects = remarks_[remark][destination != nullptr ? place_of(*destination) : ""];
    if (subjects.seen.insert(name).second) {
      subjects.names.push_back(name);
    }
    if (destination != nullptr) {
      add_once(subjects.apis, name_of(destination->api));
    }
  }

  enum class Several { Counted, Named };

  /// A line for each remark and place.
  void print_all(std::string_view label, Several several) const {
    for (const auto& [remark, places] : remarks_) {
      for (const auto& [place, subjects] : places) {
        print_line(label, place, subjects, remark);
        if (several == Several::Named && subjects.names.size() > 1) {
          for (const std::string& name : subjects.names) {
            print(concat("            ", printable(name), '\n'));
          }
        }
      }
    }
  }

private:
  struct Subjects {
    std::vector<std::string> names;
    std::set<std::string> seen;
    std::vector<std::string> apis;
  };

  static void print_line(std::string_view label, std::string_view place, const Subjects& subjects,
                         std::string_view remark) {
    const std::string what =
        subjects.names.size() == 1 ? subjects.names[0] : counted(subjects.names.size(), "image");
    const std::string where =
        place.empty() ? "" : concat(" for ", place, " (", join(subjects.apis, ", "), ')');
    print(concat(label, printable(concat(what, where, ": ", remark)), '\n'));
  }

  std::map<std::string, std::map<std::string_view, Subjects>> remarks_;
};

std::string totals_of(const PrecompileReport& report) {
  std::vector<std::string> drivers;
  if (report.ocloc != nullptr) {
    drivers.push_back(report.for_any_driver ? "any driver"
                                            : "driver " + printable(report.ocloc->version()));
  }
  if (report.for_devices) {
    drivers.emplace_back("the devices present");
  }
  const std::string cached = concat(report.count(EntryState::Cached), " already cached, ");
  const std::string counts =
      report.is_dry_run
          ? concat(entry_count(report.count(EntryState::Pending)), " would be compiled, ", cached)
          : concat(entry_count(report.count(EntryState::Compiled)), " compiled, ", cached,
                   report.count(EntryState::Failed), " failed, ");
  return concat(counts, "for ", join(drivers, " and "), '\n');
}

void write_destination(JsonWriter& json, const Destination* destination) {
  if (destination == nullptr) {
    json.key("target").null().key("api").null().key("device").null();
    return;
  }
  const bool is_present = destination->device_index.has_value();
  json.member("target", is_present ? "native" : destination->target->name)
      .member("api", name_of(destination->api))
      .member_or_null("device", is_present ? destination->device.name : "");
}

} // namespace

std::size_t PrecompileReport::count(EntryState state) const {
  std::size_t total = 0;
  for (const JobResult& result : results) {
    total += std::count_if(result.entries.begin(), result.entries.end(),
                           [state](const EntryResult& entry) { return entry.state == state; });
  }
  return total;
}

void print_job_result(const JobResult& result, ResultLines lines) {
  std::vector<std::string> apis;
  for (auto entry = result.entries.begin(); entry != result.entries.end(); ++entry) {
    const Demand& demand = *entry->order->demand;
    apis.emplace_back(name_of(demand.destination->api));
    const auto next = entry + 1;
    if (next != result.entries.end() && next->state == entry->state &&
        next->failure == entry->failure && next->order->demand->name == demand.name &&
        place_of(*next->order->demand->destination) == place_of(*demand.destination)) {
      continue;
    }
    const std::string subject = concat(demand.name, " for ", place_of(*demand.destination), " (",
                                       join(std::exchange(apis, {}), ", "), ')');
    if (entry->state == EntryState::Failed) {
      print_error(concat(subject, ": ", entry->failure));
      for (const std::string& line : split(result.log, "\n")) {
        print_note("  " + line);
      }
    } else if (lines == ResultLines::All) {
      std::string label(name_of(entry->state));
      label.resize(std::string_view("compiled  ").size(), ' ');
      const bool timed = entry->state == EntryState::Compiled;
      print(concat(label, printable(subject),
                   timed ? " in " + format_duration(result.compile_time) : "", '\n'));
    }
  }
}

void print_summary(const PrecompileReport& report) {
  Remarks not_needed;
  Remarks left_out;
  Remarks guessed;
  for (const Omission& omission : report.omissions) {
    (omission.kind == OmissionKind::NotNeeded ? not_needed : left_out)
        .add(omission.name, omission.destination, omission.reason);
  }
  for (const JobResult& result : report.results) {
    for (const Order& order : result.job->orders) {
      if (!order.demand->guess.empty()) {
        guessed.add(order.demand->name, order.demand->destination, order.demand->guess);
      }
    }
  }
  not_needed.print_all("unneeded  ", Remarks::Several::Counted);
  guessed.print_all("guessed   ", Remarks::Several::Named);
  left_out.print_all("left out  ", Remarks::Several::Named);
  print(totals_of(report));
}

void print_json(const PrecompileReport& report) {
  JsonWriter json;
  json.member_or_null("ocloc_version", report.ocloc != nullptr ? report.ocloc->version() : "")
      .member_or_null("compiler", report.ocloc != nullptr ? report.ocloc->compiler() : "")
      .member("dry_run", report.is_dry_run);
  for (const EntryState state :
       {EntryState::Compiled, EntryState::Cached, EntryState::Failed, EntryState::Pending}) {
    json.member(name_of(state), report.count(state));
  }
  json.key("entries").begin_array();
  for (const JobResult& result : report.results) {
    for (const EntryResult& entry : result.entries) {
      const Demand& demand = *entry.order->demand;
      json.begin_object().member("input", demand.name).member("inputs", entry.order->names);
      write_destination(json, demand.destination);
      json.member("key", entry.order->entry.key.digest().hex())
          .member("state", name_of(entry.state))
          .member_or_null("error", entry.failure)
          .member("log", result.log)
          .member_or_null("guess", demand.guess)
          .member_or_null("output", entry.output)
          .end();
    }
  }
  json.end().key("omissions").begin_array();
  for (const Omission& omission : report.omissions) {
    json.begin_object().member("input", omission.name);
    write_destination(json, omission.destination);
    json.member("kind", omission.kind == OmissionKind::NotNeeded ? "not_needed" : "unpredictable")
        .member("reason", omission.reason)
        .end();
  }
  json.finish();
}

} // namespace syclcache::cli
