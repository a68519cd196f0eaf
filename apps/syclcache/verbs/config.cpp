#include "admin/own_store.hpp"
#include "admin/statistics.hpp"
#include "options/cache_options.hpp"
#include "output/console.hpp"
#include "output/json_writer.hpp"
#include "output/phrases.hpp"
#include "output/reports.hpp"
#include "store/layout.hpp"
#include "store/size_limit.hpp"

#include <unistd.h>

// `config` shows the settings, and `limit` shows or fixes the size limit.
namespace syclcache::cli {
namespace {

bool exists(const std::string& path) {
  return ::access(path.c_str(), F_OK) == 0;
}

void print_settings_json(const Configuration& configuration) {
  JsonWriter json;
  json.key("settings").begin_object();
  auto origin = configuration.origins.begin();
  for (const SettingInfo& setting : settings_table()) {
    json.key(setting.name).begin_object().member("value", setting.print(configuration.settings));
    json.member("origin", *origin++).member("variable", setting.variable).end();
  }
  json.end().key("files").begin_array();
  for (const std::string& path : configuration.files) {
    json.begin_object().member("path", path).member("exists", exists(path)).end();
  }
  json.end().member("errors", configuration.errors).member("warnings", configuration.warnings);
  json.finish();
}

void print_settings(const Configuration& configuration) {
  Table table({{"SETTING"}, {"VALUE"}, {"FROM"}});
  auto origin = configuration.origins.begin();
  for (const SettingInfo& setting : settings_table()) {
    table.add_row(
        {std::string(setting.name), or_dash(setting.print(configuration.settings)), *origin++});
  }
  table.flush();
  print(concat('\n', styled("FILES", Style::Heading), '\n'));
  for (const std::string& path : configuration.files) {
    print(concat(printable(path), exists(path) ? "\n" : " (absent)\n"));
  }
}

ExitStatus config(const Invocation& invocation) {
  const Configuration& configuration = invocation.configuration;
  (invocation.wants_json() ? print_settings_json : print_settings)(configuration);
  for (const std::string& warning : configuration.warnings) {
    print_warning(warning);
  }
  report_errors(configuration.errors);
  return configuration.errors.empty() ? ExitStatus::Done : ExitStatus::Unusable;
}

/// A smaller limit holds hardly any entry, and is more likely a number that lacks its unit.
constexpr std::uint64_t least_limit = 16 * block_size;

/// Returns the limit that the user wants on record, if any.
std::optional<SizeLimit> wanted_limit(const Invocation& invocation) {
  const std::vector<std::string>& operands = invocation.operands;
  if (operands.empty()) {
    return invocation.has("--reset") ? std::optional(proposed_limit(invocation.settings()))
                                     : std::nullopt;
  }
  if (invocation.has("--reset")) {
    throw InvalidValue("--reset takes the limit from the setting max_size. Give it or a size.");
  }
  // As in "limit 20 GB".
  const std::uint64_t size = parse_size(join(operands, " "));
  if (size != 0 && size < least_limit) {
    throw InvalidValue(concat("a limit of ", format_size(size),
                              " would hold hardly any entry. Give a unit, as in 8G."));
  }
  return SizeLimit{size, LimitSource::Fixed};
}

ExitStatus limit(const Invocation& invocation) {
  const Settings& settings = invocation.settings();
  const auto wanted = wanted_limit(invocation);
  note_other_caches(invocation);
  const auto existing = admin::open_for_maintenance(settings.dir);
  if (wanted) {
    // Root may tend a user's cache, which it would refuse to run programs with.
    record_limit(existing && existing->is_marked() ? *existing : Tree::open_or_create(settings.dir),
                 *wanted);
  }
  const auto [size, source, file] = limit_in_force(settings);
  const bool is_fixed = source == LimitSource::Fixed;
  if (invocation.wants_json()) {
    JsonWriter json;
    json.member("dir", settings.dir).member("max_size", size).member("fixed", is_fixed).finish();
    return ExitStatus::Done;
  }
  print(concat(printable(settings.dir),
               size == 0 ? " has no limit" : " is limited to " + format_size(size),
               is_fixed    ? ", whatever max_size its programs have.\n"
               : size == 0 ? ".\n"
                           : ". A program with a larger max_size raises that.\n"));
  if (const std::uint64_t used = wanted ? admin::gather_statistics(settings.dir, 0).size : 0;
      size != 0 && used > size) {
    print(concat("It holds ", format_size(used),
                 ", and shrinks as programs store. 'syclcache prune' shrinks it now.\n"));
  }
  return ExitStatus::Done;
}

} // namespace

Verb config_verb() {
  return {.name = "config",
          .summary = "Show each setting and where it comes from",
          .options = {json_option},
          .examples = {"syclcache config", "syclcache config --json | jq -r .settings.dir.value"},
          .bad_configuration = BadConfiguration::LeaveToVerb,
          .action = config};
}

Verb limit_verb() {
  return {.name = "limit",
          .summary = "Show the cache's size limit, or fix it for all who use the cache",
          .options = {{"--reset", "", "Go by the setting max_size again"}, json_option},
          .operands = Operands::Any,
          .operand_names = "[SIZE]",
          .examples = {"syclcache limit", "syclcache limit 20G",
                       "syclcache limit --dir /shared/syclcache 200G"},
          .bad_configuration = BadConfiguration::RefuseIfMisleading,
          .action = limit};
}

} // namespace syclcache::cli
