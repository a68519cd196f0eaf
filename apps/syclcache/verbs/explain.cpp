#include "admin/explain/explain.hpp"

#include "admin/kernel_names.hpp"
#include "options/cache_options.hpp"
#include "options/values.hpp"
#include "output/console.hpp"
#include "output/phrases.hpp"
#include "output/reports.hpp"

namespace syclcache::cli {
namespace {

constexpr std::uint64_t default_miss_count = 10;
constexpr std::size_t shown_reason_count = 8;
constexpr std::size_t shown_kernel_width = 60;

std::string_view name_of(admin::MissCause cause) {
  constexpr std::string_view names[] = {"differs",     "never_built",   "evicted",
                                        "removed",     "damaged",       "refused",
                                        "unreadable",  "failed_before", "not_stored_before",
                                        "concurrent",  "out_of_reach",  "rebuild_mode",
                                        "uncacheable", "unknown"};
  static_assert(std::size(names) == static_cast<int>(admin::MissCause::Unknown) + 1);
  return names[static_cast<int>(cause)];
}

std::string_view name_of(MissOutcome outcome) {
  constexpr std::string_view names[] = {"stored",      "not_stored",  "build_failed", "denied",
                                        "uncacheable", "handed_over", "not_stored"};
  static_assert(std::size(names) == static_cast<int>(MissOutcome::GivenUp) + 1);
  return names[static_cast<int>(outcome)];
}

void write_nearest(JsonWriter& json, const admin::NearestEntry& nearest) {
  const auto write_value = [&json](std::string_view name, const std::optional<std::string>& value) {
    value ? json.member(name, *value) : json.key(name).null();
  };
  json.begin_object().member("key", nearest.key.hex()).member("dir", nearest.root);
  json.member("created", nearest.summary.details.created).key("differences").begin_array();
  for (const admin::Difference& difference : nearest.differences) {
    json.begin_object().member("field", difference.field);
    write_value("was", difference.was);
    write_value("now", difference.now);
    json.end();
  }
  json.end().end();
}

void print_explanations_as_json(const admin::Explanations& found, const std::string& root) {
  JsonWriter json;
  json.member("dir", root).member("recorded", found.recorded).key("misses").begin_array();
  for (const admin::Explanation& explanation : found.misses) {
    const Miss& miss = explanation.miss;
    json.begin_object().member("time", miss.time).member("program", miss.program);
    json.member_or_null("key", miss.key ? miss.key->hex() : "").member("kernels", miss.kernels);
    json.member("cause", name_of(explanation.cause)).member("reasons", explanation.reasons);
    json.member("outcome", name_of(miss.outcome)).member_or_null("why_not_stored", miss.reason);
    json.key("nearest");
    if (explanation.nearest) {
      write_nearest(json, *explanation.nearest);
    } else {
      json.null();
    }
    json.end();
  }
  json.finish();
}

std::string heading_of(const Miss& miss) {
  std::string heading = concat(format_age(miss.time), ", ", miss.program);
  if (!miss.kernels.empty()) {
    heading += concat(
        ": ",
        admin::abbreviate_kernel(admin::demangle_kernel(miss.kernels.front()), shown_kernel_width),
        miss.kernels.size() > 1 ? " and other kernels" : "");
  }
  return heading;
}

/// Empty if the reason has said it all.
std::string ending_of(const Miss& miss) {
  switch (miss.outcome) {
  case MissOutcome::Stored:
    return "built, and stored as " + miss.key.value_or(Digest{}).short_hex();
  case MissOutcome::HandedOver:
    return "built, and handed to another process to store";
  case MissOutcome::NotStored:
  case MissOutcome::GivenUp:
    return "built, but not stored: " + miss.reason;
  case MissOutcome::BuildFailed:
    return "the build failed";
  case MissOutcome::Denied:
    return "not built, since the mode was require-hit";
  case MissOutcome::Uncacheable:
    break;
  }
  return {};
}

void print_explanation(const admin::Explanation& explanation, const std::string& root) {
  const auto print_line = [](std::string_view label, const std::string& text) {
    print(concat("  ", label, printable(text), '\n'));
  };
  print(styled(printable(heading_of(explanation.miss)), Style::Heading) + '\n');
  const std::vector<std::string>& reasons = explanation.reasons;
  for (std::size_t index = 0; index < std::min(reasons.size(), shown_reason_count); ++index) {
    print_line(index == 0 ? "why      " : "         ", reasons[index]);
  }
  if (reasons.size() > shown_reason_count) {
    print_line("         ",
               concat("and ", reasons.size() - shown_reason_count, " more, which --json lists"));
  }
  if (const auto& nearest = explanation.nearest) {
    print_line("nearest  ",
               concat(nearest->key.short_hex(), nearest->root == root ? "" : " in " + nearest->root,
                      ", made ", format_age(nearest->summary.details.created)));
  }
  if (const std::string ending = ending_of(explanation.miss); !ending.empty()) {
    print_line("then     ", ending);
  }
}

void print_explanations(const admin::Explanations& found, const std::string& root) {
  if (found.recorded == 0) {
    print(concat("No misses are recorded in ", printable(root),
                 ". If programs build all the same, run 'syclcache doctor'.\n"));
  }
  for (const admin::Explanation& explanation : found.misses) {
    print(&explanation == found.misses.data() ? "" : "\n");
    print_explanation(explanation, root);
  }
  if (found.misses.size() < found.recorded) {
    print(concat("\nThe latest ", found.misses.size(), " of ",
                 counted(found.recorded, "recorded miss", "recorded misses"),
                 ". --limit shows more.\n"));
  }
}

ExitStatus explain(const Invocation& invocation) {
  const Settings& settings = invocation.settings();
  note_other_caches(invocation);
  std::vector<std::string> roots = settings.readonly_dirs;
  roots.insert(roots.begin(), settings.dir);
  const admin::Explanations found = admin::explain_misses(
      roots, invocation.parsed("--limit", parse_count).value_or(default_miss_count));
  (invocation.wants_json() ? print_explanations_as_json : print_explanations)(found, settings.dir);
  return report_errors(found.errors);
}

} // namespace

Verb explain_verb() {
  return {.name = "explain",
          .summary = "Say why the latest misses missed",
          .options = {{"--limit", "N", "Explain this many, not 10"}, json_option},
          .examples = {"syclcache explain", "syclcache explain --limit 1",
                       "syclcache explain --json --limit 100 | jq '.misses[].cause'"},
          .pending_entries = PendingEntries::WaitBriefly,
          .action = explain};
}

} // namespace syclcache::cli
