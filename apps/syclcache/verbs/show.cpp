#include "admin/kernel_names.hpp"
#include "options/pack_options.hpp"
#include "output/entries.hpp"
#include "output/phrases.hpp"
#include "output/reports.hpp"
#include "output/table.hpp"

namespace syclcache::cli {
namespace {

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
