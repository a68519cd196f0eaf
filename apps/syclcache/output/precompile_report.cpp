#include "output/precompile_report.hpp"

#include "admin/kernel_names.hpp"
#include "admin/part_names.hpp"
#include "config/units.hpp"
#include "os/text.hpp"
#include "output/console.hpp"
#include "output/json_writer.hpp"
#include "output/phrases.hpp"
#include "output/remarks.hpp"

#include <algorithm>
#include <utility>

namespace syclcache::cli {
namespace {

constexpr std::size_t label_width = std::string_view("compiled  ").size();

/// Returns the range of kernels that a part is taken from, or an empty string for a whole image.
std::string part_of(const PlannedEntry& planned) {
  const auto origin = admin::origin_of_part(decode_fields(planned.candidate.key.encoded()));
  return origin ? origin->kernels : "";
}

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

void write_expense(JsonWriter& json, const Expense& expense) {
  json.begin_object().member("jobs", expense.jobs).member("seconds", expense.time);
  json.member("processor_seconds", expense.processor_time).member("size", expense.size).end();
}

/// Prints nothing if there are no jobs. `hedge` goes before the figures.
void print_expense(std::string_view label, std::string_view hedge, const Expense& expense) {
  if (expense.jobs > 0) {
    print(concat(label, hedge, format_duration(expense.time), " and ", format_size(expense.size),
                 " of disk for ", counted(expense.jobs, "job"), " (",
                 format_duration(expense.processor_time), " of processor time)\n"));
  }
}

void print_estimate(const Expense& estimate) {
  print_expense("estimate  ", "about ", estimate);
}

/// Prints one line for each run of entries with the same result, and the log after a failure.
void print_job_result(const CompileJobResult& result, bool prints_successes) {
  if (!prints_successes && !result.has(EntryState::Failed)) {
    return;
  }
  const std::string kernels = kernel_and_others(result.job->kernel, result.job->kernel_count);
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
      print_error(concat(subject, kernels.empty() ? "" : ", with ", kernels, ": ", entry->failure));
      for (const std::string& line : split(result.log, "\n")) {
        print_note("  " + line);
      }
    } else if (prints_successes) {
      std::string label(name_of(entry->state));
      label.resize(label_width, ' ');
      const std::string time = entry->state == EntryState::Compiled
                                   ? " in " + format_duration(result.compile_time)
                               : entry->state == EntryState::Pending
                                   ? ", about " + format_duration(time_to_compile(build))
                                   : "";
      print(concat(label, printable(subject), time, kernels.empty() ? "" : ": ", kernels, '\n'));
    }
  }
}

/// Prints the jobs of a dry run. A summary has only the largest of those that are pending.
void print_planned_jobs(const PrecompileResult& result, bool prints_all) {
  const bool is_summary = !prints_all && result.job_results.size() > max_listed_in_full;
  std::size_t shown = 0;
  for (const CompileJobResult& job : result.job_results) {
    if (!is_summary || (job.is_pending() && shown < listed_in_summary)) {
      print_job_result(job, true);
      ++shown;
    }
  }
  if (shown > 0 && shown < result.job_results.size()) {
    print_rest(label_width, counted(result.job_results.size() - shown, "more job"));
  }
}

} // namespace

void PrecompileProgress::start(std::span<const CompileJobResult> results, const Expense& estimate) {
  total_ = estimate;
  watch_ = {};
  Progress& bar = bar_.emplace("compiling", estimate.jobs, estimate.processor_time.count());
  const bool has_lines = !bar.is_shown() || !terminal_width();
  prints_successes_ = prints_all_ || (has_lines && estimate.jobs <= max_listed_in_full);
  prints_stages_ = has_lines && !prints_successes_;
  if (!prints_results_) {
    return;
  }
  const bool prints_cached = prints_all_ || (has_lines && results.size() <= max_listed_in_full);
  bar.aside([&] {
    for (const CompileJobResult& result : results) {
      if (!result.is_pending()) {
        print_job_result(result, prints_cached);
      }
    }
    print_estimate(estimate);
  });
}

void PrecompileProgress::advance(const CompileJobResult& result) {
  static constexpr std::int64_t stages = 20;
  const auto stage = [this] {
    return done_.processor_time * stages / std::max(total_.processor_time, os::Duration(1));
  };
  const std::int64_t stage_before = stage();
  const os::Duration weight = time_to_compile(result.job->build());
  ++done_.jobs;
  done_.processor_time += weight;
  Progress& bar = bar_.value();
  bar.advance(weight.count());
  if (prints_results_ && (prints_successes_ || result.has(EntryState::Failed))) {
    bar.aside([&] { print_job_result(result, prints_successes_); });
  }
  if (prints_results_ && prints_stages_ && stage() > stage_before) {
    bar.aside([&] {
      print(concat("progress  ", stage() * 100 / stages, "% after ",
                   format_duration(watch_.elapsed()), ", ", done_.jobs, " of ", total_.jobs,
                   " jobs\n"));
    });
  }
}

void print_precompile_summary(const PrecompileOptions& options, const PrecompileResult& result,
                              bool prints_all) {
  if (options.is_dry_run) {
    print_planned_jobs(result, prints_all);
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
  not_needed.print_lines("unneeded  ", Remarks::Several::Counted, prints_all);
  guessed.print_lines("guessed   ", Remarks::Several::Named, prints_all);
  left_out.print_lines("left out  ", Remarks::Several::Named, prints_all);
  if (std::ranges::any_of(result.prediction.builds, has_part, &PredictedBuild::request)) {
    print("note      A program that asks for an image's binary or log needs it whole, and not in "
          "parts. For that, set SYCLCACHE_PARTS=off.\n");
  }
  if (result.expense) {
    print_expense("took      ", "", *result.expense);
  } else {
    print_estimate(result.estimate);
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
  write_expense(json.key("estimate"), result.estimate);
  if (json.key("took"); result.expense) {
    write_expense(json, *result.expense);
  } else {
    json.null();
  }
  json.key("entries").begin_array();
  for (const CompileJobResult& job_result : result.job_results) {
    const CompileJob& job = *job_result.job;
    const std::string kernel = admin::demangle_kernel(job.kernel);
    for (const EntryResult& entry : job_result.entries) {
      const PredictedBuild& build = *entry.planned->build;
      json.begin_object().member("input", build.name).member("inputs", entry.planned->names);
      write_destination(json, build.destination);
      json.member("key", entry.planned->candidate.key.digest().hex())
          .member_or_null("part", part_of(*entry.planned))
          .member_or_null("kernel", kernel)
          .member("kernel_count", job.kernel_count)
          .member("state", name_of(entry.state))
          .member("estimated_processor_seconds", time_to_compile(job.build()))
          .member("estimated_size", size_of_entry(job.build()))
          .member("seconds", job_result.compile_time)
          .member("processor_seconds", job_result.processor_time)
          .member("size", entry.size)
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
