#include "admin/kernel_names.hpp"
#include "admin/listing.hpp"
#include "admin/part_names.hpp"
#include "config/units.hpp"
#include "options/cache_options.hpp"
#include "options/common_options.hpp"
#include "os/text.hpp"
#include "output/console.hpp"
#include "output/json_writer.hpp"
#include "output/phrases.hpp"
#include "output/reports.hpp"
#include "store/layout.hpp"
#include "store/profile.hpp"

#include <algorithm>
#include <set>
#include <utility>

// `list` and `show` print entries. A long list is printed as it is read, and ends early when nobody
// reads the output any more.
namespace syclcache::cli {
namespace {

using admin::DescribedEntry;

constexpr std::size_t kernels_width = 60;

/// Names the first kernel, and as many more as there is room for.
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
  return or_dash(cell);
}

std::string_view status_of(const DescribedEntry& entry) {
  return entry.summary ? "ok" : entry.unreadable ? "unreadable" : "damaged";
}

bool is_ours(const DescribedEntry& entry) {
  return entry.layout == admin::Layout::Syclcache;
}

std::vector<std::string> cells_of(const DescribedEntry& entry, bool name_cache) {
  constexpr std::size_t most_columns = 8;
  const auto& summary = entry.summary;
  const std::string_view device = summary ? entry.device_or_target() : status_of(entry);
  std::vector<std::string> cells;
  cells.reserve(most_columns);
  cells.push_back(entry.file.key.short_hex());
  if (name_cache) {
    cells.emplace_back(entry.is_read_only ? "read-only" : name_of(entry.layout));
  }
  cells.push_back(or_dash(device));
  cells.push_back(format_size(entry.file.size));
  cells.push_back(summary && is_ours(entry) ? format_duration(summary->details.build_time) : "-");
  cells.push_back(format_age(entry.file.last_used));
  cells.push_back(or_dash(summary ? summary->details.program : ""));
  cells.push_back(summary ? kernels_cell(summary->details.kernels) : entry.problem);
  if (const std::string part = summary ? admin::describe_part(summary->key_fields) : "";
      !part.empty()) {
    cells.back().insert(0, concat('[', part, "] "));
  }
  return cells;
}

void write_entry_members(JsonWriter& json, const DescribedEntry& entry) {
  json.member("key", entry.file.key.hex()).member("path", entry.path);
  json.member("layout", name_of(entry.layout)).member("read_only", entry.is_read_only);
  json.member("size", entry.file.size).member("last_used", entry.file.last_used);
  json.member("status", status_of(entry));
  if (!entry.summary) {
    json.member("problem", entry.problem);
    return;
  }
  const EntryDetails& details = entry.summary->details;
  json.member("kernels", details.kernels);
  if (const auto origin = admin::origin_of_part(entry.summary->key_fields)) {
    json.key("part").begin_object().member("image", origin->image);
    json.member("kernels", origin->kernels).end();
  } else {
    json.key("part").null();
  }
  json.member_or_null("device", entry.field(key_field::device_name));
  json.member_or_null("target", entry.field(key_field::target));
  if (is_ours(entry)) {
    json.member("api", entry.field(key_field::api))
        .member("driver", entry.field(key_field::driver));
    json.member("program", details.program).member("build_seconds", details.build_time);
  } else {
    json.member_or_null("api", entry.field(key_field::api));
    json.member_or_null("driver", entry.field(key_field::driver));
    json.key("program").null().key("build_seconds").null();
  }
  json.member("created", details.created).member("binary_size", entry.summary->binary_size);
}

JsonWriter object_of(const DescribedEntry& entry) {
  JsonWriter json = JsonWriter::part();
  write_entry_members(json.begin_object(), entry);
  json.end();
  return json;
}

/// With `name_caches`, a column says which kind of cache each entry is in.
void print_entry_table(const admin::Selection& selection, bool name_caches) {
  std::vector<Column> columns = {{"KEY"},
                                 {"DEVICE", Alignment::Left, 13},
                                 {"SIZE", Alignment::Right},
                                 {"BUILD", Alignment::Right},
                                 {"LAST USE", Alignment::Right},
                                 {"PROGRAM", Alignment::Left, 7},
                                 {"KERNELS", Alignment::Left, name_caches ? 7U : 12U}};
  if (name_caches) {
    columns.insert(columns.begin() + 1, {"CACHE"});
  }
  Table table(std::move(columns));
  const auto row_of = [name_caches](const DescribedEntry& entry) {
    return Table::Row(cells_of(entry, name_caches), entry.summary ? Style::Plain : Style::Bad);
  };
  admin::render_entries(selection, row_of, [&table](std::span<Table::Row> rows) {
    for (Table::Row& row : rows) {
      table.add(std::move(row));
    }
    table.flush();
    return !output_has_failed();
  });
  table.flush();
}

void write_entries(JsonWriter& json, const admin::Selection& selection) {
  json.key("entries").begin_array();
  admin::render_entries(selection, object_of, [&json](std::span<const JsonWriter> objects) {
    for (const JsonWriter& object : objects) {
      json.insert(object);
    }
    return !output_has_failed();
  });
  json.end();
}

/// Returns the kernels that the profile names, each once.
std::vector<std::string> kernels_in(const Profile& profile) {
  std::vector<std::string> kernels;
  std::set<std::string_view> seen;
  for (const ProfileStep& step : profile.steps) {
    std::ranges::copy_if(step.kernels, std::back_inserter(kernels),
                         [&seen](const std::string& name) { return seen.insert(name).second; });
  }
  return kernels;
}

ExitStatus list_profiles(const Invocation& invocation) {
  for (const char* option : {"--kernel", "--device", "--target", "--api", "--all", "--layout"}) {
    if (invocation.has(option)) {
      throw InvalidValue(concat(option, " is for entries. Leave it or --profiles out."));
    }
  }
  admin::Query query = query_of(invocation);
  const std::uint64_t limit = std::exchange(query.limit, UINT64_MAX);
  query.with_profiles = true;
  query.key_prefix = shard_name(profile_shard);
  query.api = profile_api;
  CacheChoice caches = caches_to_show(invocation, invocation.operands);
  const admin::Selection selection = admin::select_entries(caches.with_read_only(), query);
  std::vector<std::pair<DescribedEntry, std::optional<Profile>>> found;
  for (std::size_t index = 0; index < selection.entries.size() && found.size() < limit; ++index) {
    const admin::Catalog& catalog = *selection.catalogs[selection.origins[index]];
    if (auto entry = catalog.describe(selection.entries[index])) {
      // The content of a pack's entries is not at hand.
      const Store store(catalog.root(), StoreAccess::ReadOnly);
      auto profile = invocation.operands.empty()
                         ? read_profile({&store}, entry->field(key_field::program))
                         : std::nullopt;
      found.emplace_back(std::move(*entry), std::move(profile));
    }
  }
  caches.errors.insert(caches.errors.end(), selection.errors.begin(), selection.errors.end());
  if (invocation.wants_json()) {
    JsonWriter json;
    json.member("failures", caches.errors).key("profiles").begin_array();
    for (const auto& [entry, profile] : found) {
      json.begin_object().member("program", entry.field(key_field::program));
      json.member("key", entry.file.key.hex()).member("path", entry.path);
      json.member("read_only", entry.is_read_only).member("size", entry.file.size);
      json.member("last_used", entry.file.last_used);
      if (profile) {
        json.member("builds", profile->steps.size()).member("kernels", kernels_in(*profile));
        json.member("files", profile->files);
      }
      json.end();
    }
    json.end().finish();
  } else {
    Table table({{"PROGRAM", Alignment::Left, 7},
                 {"BUILDS", Alignment::Right},
                 {"SIZE", Alignment::Right},
                 {"LAST USE", Alignment::Right},
                 {"KERNELS", Alignment::Left, 12}});
    for (const auto& [entry, profile] : found) {
      table.add_row({std::string(entry.field(key_field::program)),
                     profile ? concat(profile->steps.size()) : "-", format_size(entry.file.size),
                     format_age(entry.file.last_used),
                     profile ? kernels_cell(kernels_in(*profile)) : "-"});
    }
    table.flush();
  }
  return report_errors(caches.errors);
}

ExitStatus list(const Invocation& invocation) {
  if (invocation.has("--profiles")) {
    return list_profiles(invocation);
  }
  const admin::Query query = query_of(invocation);
  CacheChoice caches = caches_to_show(invocation, invocation.operands);
  const admin::Selection selection = admin::select_entries(caches.with_read_only(), query);
  caches.errors.insert(caches.errors.end(), selection.errors.begin(), selection.errors.end());
  if (invocation.wants_json()) {
    JsonWriter json;
    write_report(json, caches, [] {}, [](std::size_t) {});
    json.member("failures", caches.errors);
    write_entries(json, selection);
    json.finish();
  } else {
    print_entry_table(selection, selection.catalogs.size() > 1 || caches.all);
  }
  return report_errors(caches.errors);
}

constexpr std::size_t max_candidates = 8;

admin::DescribedEntry find_entry(const CacheChoice& caches, const std::string& key) {
  const admin::Query query{.key_prefix = to_lower(key), .order = admin::SortOrder::Key};
  if (!is_hex(query.key_prefix)) {
    throw InvalidValue(concat('\'', key,
                              "' is not a key. Give the first hexadecimal digits of one, "
                              "as 'syclcache list' shows them."));
  }
  const admin::Selection selection = admin::select_entries(caches.with_read_only(), query);
  const std::vector<StoredEntry>& entries = selection.entries;
  // Of one key in several stores, the first is the one that programs find.
  if (!entries.empty() && entries.front().key != entries.back().key) {
    std::string candidates;
    for (std::size_t index = 0; index < entries.size() && index <= max_candidates; ++index) {
      candidates += index < max_candidates ? " " + entries[index].key.hex() : " ...";
    }
    throw InvalidValue(concat(entries.size(), " keys start with '", key,
                              "'. Give more digits of one of them:", candidates));
  }
  if (auto entry = entries.empty()
                       ? std::nullopt
                       : selection.catalogs[selection.origins.front()]->describe(entries.front())) {
    return std::move(*entry);
  }
  report_errors(caches.errors);
  report_errors(selection.errors);
  throw InvalidValue(concat("no key in ",
                            caches.all ? "any cache" : caches.catalogs.front()->root(),
                            " starts with '", key, "'. See 'syclcache list'."));
}

void print_section(std::string_view heading, std::span<const std::string> lines) {
  if (!lines.empty()) {
    print(concat('\n', styled(heading, Style::Heading), '\n'));
  }
  for (const std::string& line : lines) {
    print(concat("  ", printable(line), '\n'));
  }
}

void print_text(const admin::DescribedEntry& entry) {
  Table table({Column{}, Column{}});
  table.add_row({"Key", entry.file.key.hex()});
  table.add_row({"Path", entry.path});
  table.add_row({"Size", format_size(entry.file.size)});
  table.add_row({"Last use", format_time(entry.file.last_used)});
  if (!entry.summary) {
    table.add_row({"Status", concat(status_of(entry), ": ", entry.problem)}, Style::Bad);
    table.flush();
    return;
  }
  const EntryDetails& details = entry.summary->details;
  const bool is_ours = entry.layout == admin::Layout::Syclcache;
  table.add_row(
      {"Created", concat(format_time(details.created), is_ours ? " by " : "", details.program)});
  if (const std::string part = admin::describe_part(entry.summary->key_fields); !part.empty()) {
    table.add_row({"Part", part});
  }
  if (is_ours) {
    table.add_row({"Build time", format_duration(details.build_time)});
  }
  table.add_row({"Binary", format_size(entry.summary->binary_size)});
  if (is_ours || entry.summary->inputs_size != 0) {
    table.add_row({"Inputs", format_size(entry.summary->inputs_size)});
  }
  if (!details.compiler.empty()) {
    table.add_row({"Compiler", details.compiler});
  }
  table.flush();

  std::vector<std::string> fields;
  for (const Field& field : entry.summary->key_fields) {
    fields.push_back(concat(field.name, " = ", field.value));
  }
  std::vector<std::string> kernels = details.kernels;
  for (std::string& kernel : kernels) {
    kernel = admin::demangle_kernel(kernel);
  }
  print_section("Key fields", fields);
  print_section("Kernels", kernels);
  print_section("Build log", split(details.log, "\n"));
}

ExitStatus show(const Invocation& invocation) {
  const admin::DescribedEntry entry =
      find_entry(caches_to_show(invocation), invocation.operands.front());
  if (invocation.wants_json()) {
    JsonWriter json;
    write_entry_members(json, entry);
    if (const auto& summary = entry.summary) {
      json.member("inputs_size", summary->inputs_size).member("log", summary->details.log);
      json.member_or_null("compiler",
                          concat(entry.field(key_field::compiler), summary->details.compiler));
      json.key("fields").begin_array();
      for (const Field& field : summary->key_fields) {
        json.begin_object().member("name", field.name).member("value", field.value).end();
      }
    }
    json.finish();
  } else {
    print_text(entry);
  }
  return entry.summary ? ExitStatus::Done : ExitStatus::Failed;
}

} // namespace

Verb list_verb() {
  return {
      .name = "list",
      .summary = "List entries, the most recently used first",
      .options = with_query_options({{"--profiles", "", "List the profiles of programs instead"},
                                     all_option,
                                     layout_option,
                                     json_option}),
      .operands = Operands::Any,
      .operand_names = "[PACK]",
      .examples = {"syclcache list --sort build-time --limit 10",
                   "syclcache list --kernel gemm --device pvc --older-than 7d",
                   "syclcache list --all --sort size", "syclcache list --profiles",
                   "syclcache list --dir ~/.cache/libsycl_cache", "syclcache list cache.tar.zst"},
      .bad_configuration = BadConfiguration::RefuseIfMisleading,
      .pending_entries = PendingEntries::WaitBriefly,
      .action = list};
}

Verb show_verb() {
  return {.name = "show",
          .summary = "Show all that is known of one entry",
          .options = {all_option, layout_option, json_option},
          .operands = Operands::One,
          .operand_names = "KEY",
          .examples = {"syclcache show 3fa9c2", "syclcache show --all 63c0ae",
                       "syclcache show --json 3fa9c2 | jq -r .log"},
          .bad_configuration = BadConfiguration::RefuseIfMisleading,
          .pending_entries = PendingEntries::WaitBriefly,
          .action = show};
}

} // namespace syclcache::cli
