#include "admin/kernel_names.hpp"
#include "admin/listing.hpp"
#include "output/phrases.hpp"
#include "output/reports.hpp"
#include "output/table.hpp"

#include <algorithm>

namespace syclcache::cli {
namespace {

using admin::DescribedEntry;

/// Even among a million entries, two share this many digits in one cache out of 500.
constexpr std::size_t short_key_digits = 12;
constexpr std::size_t kernels_width = 60;

std::size_t parse_choice(std::string_view text, std::span<const std::string> names) {
  const auto found = std::find(names.begin(), names.end(), text);
  if (found == names.end()) {
    throw InvalidValue(concat('\'', text, "' is not one of ", join(names, ", "), '.'));
  }
  return found - names.begin();
}

admin::SortOrder parse_order(std::string_view text) {
  // In the order of the enumeration.
  const std::string names[] = {"used", "size", "key", "created", "build-time", "device", "kernel"};
  return static_cast<admin::SortOrder>(parse_choice(text, names));
}

std::string parse_api(std::string_view text) {
  const std::string names[] = {concat(name_of(Api::OpenCl)), concat(name_of(Api::LevelZero))};
  return names[parse_choice(text, names)];
}

std::uint64_t parse_count(std::string_view text) {
  if (const auto count = parse_unsigned(text)) {
    return *count;
  }
  throw InvalidValue(concat('\'', text, "' is not a count. Give a whole number, such as 20."));
}

admin::Query query_of(const Invocation& invocation) {
  admin::Query query{.kernel = invocation.value("--kernel").value_or(""),
                     .device = invocation.value("--device").value_or(""),
                     .target = invocation.value("--target").value_or(""),
                     .api = invocation.parsed("--api", parse_api).value_or(""),
                     .reverse = invocation.has("--reverse")};
  query.order = invocation.parsed("--sort", parse_order).value_or(query.order);
  query.limit = invocation.parsed("--limit", parse_count).value_or(query.limit);
  if (const auto age = invocation.parsed("--older-than", parse_duration)) {
    query.used_before = os::now() - *age;
  }
  if (const auto age = invocation.parsed("--newer-than", parse_duration)) {
    query.used_after = os::now() - *age;
  }
  return query;
}

/// The first, and as many more as there is room for.
std::string kernels_cell(std::span<const std::string> kernels) {
  std::string cell;
  for (std::size_t shown = 0; shown < kernels.size(); ++shown) {
    const std::string name =
        admin::abbreviate_kernel(admin::demangle_kernel(kernels[shown]), kernels_width);
    if (shown > 0 && cell.size() + name.size() > kernels_width) {
      return concat(cell, " +", kernels.size() - shown);
    }
    cell += concat(shown > 0 ? ", " : "", name);
  }
  return cell.empty() ? "-" : cell;
}

void print_table(const std::string& root, std::span<const StoredEntry> entries) {
  Table table({{"KEY"},
               {"DEVICE", Alignment::Left, 13},
               {"SIZE", Alignment::Right},
               {"BUILD", Alignment::Right},
               {"LAST USE", Alignment::Right},
               {"KERNELS", Alignment::Left, 20}});
  admin::describe_entries(root, entries, [&](std::span<const DescribedEntry> batch) {
    for (const DescribedEntry& entry : batch) {
      const auto& summary = entry.summary;
      table.add_row({entry.file.key.hex().substr(0, short_key_digits),
                     std::string(summary ? entry.device_or_target() : status_of(entry)),
                     format_size(entry.file.size),
                     summary ? format_duration(summary->details.build_time) : "-",
                     format_age(entry.file.last_used),
                     summary ? kernels_cell(summary->details.kernels) : entry.problem},
                    summary ? Style::Plain : Style::Bad);
    }
    table.flush();
    return !output_has_failed();
  });
  table.flush();
}

void print_json(const std::string& root, std::span<const StoredEntry> entries) {
  JsonWriter json;
  json.member("dir", root).key("entries").begin_array();
  admin::describe_entries(root, entries, [&](std::span<const DescribedEntry> batch) {
    for (const DescribedEntry& entry : batch) {
      write_entry_members(json.begin_object(), root, entry);
      json.end();
    }
    return !output_has_failed();
  });
  json.finish();
}

ExitStatus list(const Invocation& invocation) {
  const std::string& root = invocation.settings().dir;
  const admin::Selection selection = admin::select_entries(root, query_of(invocation));
  (invocation.wants_json() ? print_json : print_table)(root, selection.entries);
  return report_errors(selection.errors);
}

} // namespace

Verb list_verb() {
  return {.name = "list",
          .summary = "List entries, the most recently used first",
          .options = {{"--kernel", "TEXT", "Only with this in a kernel's name"},
                      {"--device", "TEXT", "Only with this in the device's or target's name"},
                      {"--target", "TEXT", "Only precompiled, with this in the target's name"},
                      {"--api", "API", "Only for opencl, or for level_zero"},
                      {"--older-than", "TIME", "Only those not used for this long"},
                      {"--newer-than", "TIME", "Only those used within this time"},
                      {"--sort", "ORDER", "used, size, key, created, build-time, device, kernel"},
                      {"--reverse", "", "Turn the order round"},
                      {"--limit", "N", "Only the first N"},
                      json_option},
          .examples = {"syclcache list --sort build-time --limit 10",
                       "syclcache list --kernel gemm --device pvc --older-than 7d"},
          .action = list};
}

} // namespace syclcache::cli
