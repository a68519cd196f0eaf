#include "output/explanations.hpp"

#include "admin/kernel_names.hpp"
#include "admin/part_names.hpp"
#include "os/text.hpp"
#include "output/console.hpp"
#include "output/phrases.hpp"

#include <algorithm>

namespace syclcache::cli {
namespace {

constexpr std::string_view no_label = "         ";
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

void write_changes(JsonWriter& json, const std::optional<admin::ChangedLines>& changes) {
  if (!changes) {
    json.null();
    return;
  }
  json.begin_object().member("complete", changes->is_complete).key("lines").begin_array();
  for (const admin::ChangedLine& line : changes->lines) {
    json.begin_object().member("change", line.is_added ? "added" : "removed");
    json.member("line", line.number).member("text", line.text).end();
  }
  json.end().end();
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
    write_changes(json.key("changes"), difference.changes);
    json.end();
  }
  json.end().end();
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

/// Says what happened after the miss. Returns an empty string if the reason has said it all.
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

void print_labelled(std::string_view label, const std::string& text) {
  print(concat("  ", label, printable(text), '\n'));
}

/// Tabs do a terminal no harm, and source that is indented with them should stay readable.
std::string printable_source(std::string_view line) {
  std::string text;
  for (std::size_t tab = line.find('\t'); tab != std::string_view::npos; tab = line.find('\t')) {
    text += printable(line.substr(0, tab)) + '\t';
    line.remove_prefix(tab + 1);
  }
  return text + printable(line);
}

void print_changes(const admin::Difference& difference) {
  if (!difference.changes) {
    if (admin::is_change_of_text(difference)) {
      print_labelled(no_label, "  (no lines to show: that takes both entries, with their inputs)");
    }
    return;
  }
  std::size_t width = 0;
  for (const admin::ChangedLine& line : difference.changes->lines) {
    width = std::max(width, concat(line.number).size());
  }
  for (const admin::ChangedLine& line : difference.changes->lines) {
    const std::string number = concat(line.number);
    print(concat("    ", no_label, std::string(width - number.size(), ' '), number,
                 line.is_added ? " + " : " - ", printable_source(line.text), '\n'));
  }
  if (!difference.changes->is_complete) {
    print_labelled(no_label, "  (more lines differ)");
  }
}

} // namespace

void write_explanations(JsonWriter& json, std::span<const admin::Explanation> explanations) {
  json.begin_array();
  for (const admin::Explanation& explanation : explanations) {
    const Miss& miss = explanation.miss;
    json.begin_object().member("time", miss.time).member("program", miss.program);
    json.member_or_null("key", miss.key ? miss.key->hex() : "").member("kernels", miss.kernels);
    json.member("cause", name_of(explanation.cause)).member("reasons", explanation.reasons);
    json.member("outcome", name_of(miss.outcome)).member_or_null("why_not_stored", miss.reason);
    json.member_or_null("part", admin::describe_part(miss.key_fields));
    json.member_or_null("why_whole", miss.why_whole).key("nearest");
    if (explanation.nearest) {
      write_nearest(json, *explanation.nearest);
    } else {
      json.null();
    }
    json.end();
  }
  json.end();
}

void print_explanation(const admin::Explanation& explanation, const std::string& root) {
  print(styled(printable(heading_of(explanation.miss)), Style::Heading) + '\n');
  const std::vector<std::string>& reasons = explanation.reasons;
  const std::optional<admin::NearestEntry>& nearest = explanation.nearest;
  for (std::size_t index = 0; index < std::min(reasons.size(), shown_reason_count); ++index) {
    print_labelled(index == 0 ? "why      " : no_label, reasons[index]);
    if (nearest) {
      const auto difference =
          std::ranges::find(nearest->differences, reasons[index], &admin::Difference::words);
      if (difference != nearest->differences.end()) {
        print_changes(*difference);
      }
    }
  }
  if (reasons.size() > shown_reason_count) {
    print_labelled(
        no_label, concat("and ", reasons.size() - shown_reason_count, " more, which --json lists"));
  }
  if (nearest) {
    print_labelled("nearest  ", concat(nearest->key.short_hex(),
                                       nearest->root == root ? "" : " in " + nearest->root,
                                       ", made ", format_age(nearest->summary.details.created)));
  }
  if (const std::string part = admin::describe_part(explanation.miss.key_fields); !part.empty()) {
    print_labelled("part     ", part);
  } else if (!explanation.miss.why_whole.empty()) {
    print_labelled("whole    ", "not built in parts, because " + explanation.miss.why_whole);
  }
  if (const std::string ending = ending_of(explanation.miss); !ending.empty()) {
    print_labelled("then     ", ending);
  }
}

} // namespace syclcache::cli
