#include "output/phrases.hpp"
#include "output/reports.hpp"
#include "output/table.hpp"

#include <unistd.h>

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

} // namespace

Verb config_verb() {
  return {.name = "config",
          .summary = "Show each setting and where it comes from",
          .options = {json_option},
          .examples = {"syclcache config", "syclcache config --json | jq -r .settings.dir.value"},
          .bad_configuration = BadConfiguration::LeaveToVerb,
          .action = config};
}

} // namespace syclcache::cli
