#include "output/entries.hpp"

#include "admin/kernel_names.hpp"
#include "config/units.hpp"
#include "os/text.hpp"
#include "output/phrases.hpp"
#include "output/table.hpp"

namespace syclcache::cli {
namespace {

using admin::DescribedEntry;

constexpr std::size_t kernels_width = 60;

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
  return or_dash(cell);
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
  return cells;
}

JsonWriter object_of(const DescribedEntry& entry) {
  JsonWriter json = JsonWriter::part();
  write_entry_members(json.begin_object(), entry);
  json.end();
  return json;
}

} // namespace

std::string_view status_of(const DescribedEntry& entry) {
  return entry.summary ? "ok" : entry.unreadable ? "unreadable" : "damaged";
}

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

} // namespace syclcache::cli
