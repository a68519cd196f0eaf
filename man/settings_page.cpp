// Writes the section SETTINGS of syclcache-settings(5) from the settings table, or checks it.

#include "config/settings.hpp"
#include "os/file.hpp"
#include "os/text.hpp"

#include <fstream>
#include <iostream>

namespace syclcache {
namespace {

constexpr std::size_t max_page_size = std::size_t{1} << 20;

std::string with_current_settings(const std::string& page) {
  constexpr std::string_view heading = "\n# SETTINGS\n";
  const std::size_t start = page.find(heading);
  const std::size_t end = start == std::string::npos ? start : page.find("\n# ", start + 1);
  if (end == std::string::npos) {
    throw std::runtime_error("the page needs a section SETTINGS, and another after it");
  }
  std::string section(heading);
  for (const SettingInfo& setting : settings_table()) {
    section += concat("\n## ", setting.name, "\n\n", setting.meaning, "\n\nVariable: `",
                      setting.variable, "`. Default: ", setting.default_description, ".\n");
  }
  return concat(page.substr(0, start), section, page.substr(end));
}

void process(std::string_view action, const std::string& path) {
  const std::string page = os::read_file(path, max_page_size).value_or("");
  const std::string current = with_current_settings(page);
  if (page == current) {
    return;
  }
  if (action != "--update") {
    throw std::runtime_error(path + " is out of date. Run 'cmake --build BUILD --target "
                                    "update_settings_page' and commit the result.");
  }
  if (!(std::ofstream(path) << current << std::flush)) {
    throw std::runtime_error("cannot write " + path);
  }
}

} // namespace
} // namespace syclcache

int main(int argc, char** argv) {
  try {
    if (argc != 3) {
      throw std::runtime_error("usage: syclcache_settings_page --check|--update PAGE");
    }
    syclcache::process(argv[1], argv[2]);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
