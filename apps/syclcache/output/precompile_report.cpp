#include "output/precompile_report.hpp"

#include "admin/part_names.hpp"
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

/// Returns the range of kernels that a part is taken from, or an empty string for a whole image.
std::string part_of(const PlannedEntry& planned) {
  const auto origin = admin::origin_of_part(decode_fields(planned.candidate.key.encoded()));
  return origin ? origin->kernels : "";
}

void add_once(std::vector<std::string>& list, std::string_view item) {
  if (std::find(list.begin(), list.end(), item) == list.end()) {
    list.emplace_back(item);
  }
}

/// Remarks groups inputs and devices by what is to be said of them, so that it is said once.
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

  /// Prints a line for each remark and device.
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

std::string totals_of(const PrecompileOptions& options, const PrecompileResult& result) {
  std::vector<std::string> drivers;
  if (result.ocloc) {
    drivers.push_back(options.for_any_driver
                          ? "any driver"
                          : "driver " + printable(result.ocloc->ocloc().version()));
  }
  if (options.for_present_devices) {
    drivers.emplace_back("the devices present");
  }
  const std::string cached = concat(result.count(EntryState::Cached), " already cached, ");
  const std::string counts =
      options.is_dry_run
          ? concat(entry_count(result.count(EntryState::Pending)), " would be compiled, ", cached)
          : concat(entry_count(result.count(EntryState::Compiled)), " compiled, ", cached,
                   result.count(EntryState::Failed), " failed, ");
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

/// Prints one line for each run of entries with the same result, and the log after a failure.
void print_job_result(const CompileJobResult& result, bool prints_successes) {
  std::vector<std::string> apis;
  for (auto entry = result.entries.begin(); entry != result.entries.end(); ++entry) {
    const PredictedBuild& build = *entry->planned->build;
    apis.emplace_back(name_of(build.destination->api));
    const auto next = entry + 1;
    if (next != result.entries.end() && next->state == entry->state &&
        next->failure == entry->failure && next->planned->build->name == build.name &&
        place_of(*next->planned->build->destination) == place_of(*build.destination)) {
      continue;
    }
    const std::string part = part_of(*entry->planned);
    const std::string subject =
        concat(build.name, part.empty() ? "" : ", part ", part, " for ",
               place_of(*build.destination), " (", join(std::exchange(apis, {}), ", "), ')');
    if (entry->state == EntryState::Failed) {
      print_error(concat(subject, ": ", entry->failure));
      for (const std::string& line : split(result.log, "\n")) {
        print_note("  " + line);
      }
    } else if (prints_successes) {
      std::string label(name_of(entry->state));
      label.resize(std::string_view("compiled  ").size(), ' ');
      const bool timed = entry->state == EntryState::Compiled;
      print(concat(label, printable(subject),
                   timed ? " in " + format_duration(result.compile_time) : "", '\n'));
    }
  }
}

} // namespace

void PrecompileProgress::start(std::span<const CompileJobResult> results) {
  std::uint64_t count = 0;
  std::uint64_t total_cost = 0;
  for (const CompileJobResult& result : results) {
    if (result.is_pending()) {
      ++count;
      total_cost += cost_of(result.job->build().request);
    }
  }
  Progress& bar = bar_.emplace("compiling", count, total_cost);
  prints_successes_ = !bar.is_shown() || !terminal_width();
  bar.aside([&] {
    for (const CompileJobResult& result : results) {
      if (prints_results_ && !result.is_pending()) {
        print_job_result(result, prints_successes_);
      }
    }
  });
}

void PrecompileProgress::advance(const CompileJobResult& result) {
  Progress& bar = bar_.value();
  bar.advance(cost_of(result.job->build().request));
  if (prints_results_ && (prints_successes_ || result.has(EntryState::Failed))) {
    bar.aside([&] { print_job_result(result, prints_successes_); });
  }
}

void print_precompile_summary(const PrecompileOptions& options, const PrecompileResult& result) {
  if (options.is_dry_run) {
    for (const CompileJobResult& job_result : result.job_results) {
      print_job_result(job_result, true);
    }
  }
  Remarks not_needed;
  Remarks left_out;
  Remarks guessed;
  for (const Omission& omission : result.prediction.omissions) {
    (omission.kind == OmissionKind::NotNeeded ? not_needed : left_out)
        .add(omission.name, omission.destination, omission.reason);
  }
  for (const CompileJob& job : result.jobs) {
    for (const PlannedEntry& planned : job.entries) {
      if (!planned.build->guess.empty()) {
        guessed.add(planned.build->name, planned.build->destination, planned.build->guess);
      }
    }
  }
  not_needed.print_all("unneeded  ", Remarks::Several::Counted);
  guessed.print_all("guessed   ", Remarks::Several::Named);
  left_out.print_all("left out  ", Remarks::Several::Named);
  if (std::ranges::any_of(result.prediction.builds, has_part, &PredictedBuild::request)) {
    print("note      A program that asks for an image's binary or log needs it whole, and not in "
          "parts. For that, set SYCLCACHE_PARTS=off.\n");
  }
  print(totals_of(options, result));
}

void print_precompile_json(const PrecompileOptions& options, const PrecompileResult& result) {
  JsonWriter json;
  json.member_or_null("ocloc_version", result.ocloc ? result.ocloc->ocloc().version() : "")
      .member_or_null("compiler", result.ocloc ? result.ocloc->ocloc().compiler() : "")
      .member("dry_run", options.is_dry_run);
  for (const EntryState state :
       {EntryState::Compiled, EntryState::Cached, EntryState::Failed, EntryState::Pending}) {
    json.member(name_of(state), result.count(state));
  }
  json.key("entries").begin_array();
  for (const CompileJobResult& job_result : result.job_results) {
    for (const EntryResult& entry : job_result.entries) {
      const PredictedBuild& build = *entry.planned->build;
      json.begin_object().member("input", build.name).member("inputs", entry.planned->names);
      write_destination(json, build.destination);
      json.member("key", entry.planned->candidate.key.digest().hex())
          .member_or_null("part", part_of(*entry.planned))
          .member("state", name_of(entry.state))
          .member_or_null("error", entry.failure)
          .member("log", job_result.log)
          .member_or_null("guess", build.guess)
          .member_or_null("output", entry.output)
          .end();
    }
  }
  json.end().key("omissions").begin_array();
  for (const Omission& omission : result.prediction.omissions) {
    json.begin_object().member("input", omission.name);
    write_destination(json, omission.destination);
    json.member("kind", omission.kind == OmissionKind::NotNeeded ? "not_needed" : "unpredictable")
        .member("reason", omission.reason)
        .end();
  }
  json.finish();
}

} // namespace syclcache::cli
