#include "config/config_file.hpp"

#include "config/config_value.hpp"
#include "config/units.hpp"
#include "os/file.hpp"
#include "os/text.hpp"

#include <algorithm>

#include <SimpleIni.h>

namespace syclcache {
namespace {

/// This is far more than settings and comments need.
constexpr std::size_t max_file_size = std::size_t{64} << 10;

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
constexpr std::string_view name_letters = "abcdefghijklmnopqrstuvwxyz0123456789_-";
constexpr char not_a_setting[] =
    "this is not a setting. Write NAME = VALUE, as in max_size = 8GiB, or start it with #.";

std::string with_plain_line_ends(std::string_view content) {
  std::string plain;
  for (std::size_t index = 0; index < content.size(); ++index) {
    if (!content.substr(index).starts_with("\r\n")) {
      plain += content[index] == '\r' ? '\n' : content[index];
    }
  }
  return plain;
}

std::string first_word_of(std::string_view line) {
  std::string word = to_lower(line.substr(std::min(line.find_first_not_of("\"'"), line.size())));
  word.resize(std::min(word.find_first_not_of(name_letters), word.size()));
  return word;
}

std::string name_in(std::string_view key) {
  if (key.starts_with('"') || key.starts_with('\'')) {
    return to_lower(take_config_value(key).text);
  }
  std::string name = to_lower(key);
  if (name.find_first_not_of(name_letters) != std::string::npos) {
    throw InvalidValue(not_a_setting);
  }
  return name;
}

/// Reads the setting whose first line is `line`, and removes it from the front of `rest`. Returns
/// false if it has no value. Throws InvalidValue, and then leaves `rest` as it is.
bool take_setting(std::string_view line, std::string_view& rest, ConfigLine& setting) {
  // SimpleIni gets one line at a time, since it says neither which lines it skips nor where a
  // setting stands.
  CSimpleIniA ini(true);
  CSimpleIniA::TNamesDepend keys;
  if (ini.LoadData(line.data(), line.size()) != SI_OK) {
    throw std::bad_alloc();
  }
  if (!ini.GetAllKeys("", keys) || keys.empty()) {
    throw InvalidValue(ini.IsEmpty() ? not_a_setting : "there are no sections. Remove this line.");
  }
  setting.name = name_in(keys.front().pItem);

  // A list or a text in triple quotes may go on in the next lines.
  const std::string_view start = ini.GetValue("", keys.front().pItem, "");
  std::string_view text = rest.substr(line.rfind(start));
  const ConfigValue value = take_config_value(text);
  if (value.kind == ConfigValue::Kind::Truth && setting.name != "copy_hits" &&
      setting.name != "copy-hits") {
    throw InvalidValue(concat(setting.name, " cannot be ", value.text,
                              ". Give one of the values in syclcache-settings(5)."));
  }
  setting.value = value.text;
  rest = text;
  return value.kind != ConfigValue::Kind::Absent;
}

} // namespace

std::vector<ConfigLine> read_config_file(const std::string& path) {
  const std::string content = with_plain_line_ends(os::read_file(path, max_file_size).value_or(""));
  if (content.find('\0') != std::string::npos) {
    throw InvalidValue(concat(path, " has NUL bytes, as UTF-16 does. Save it as UTF-8."));
  }
  std::vector<ConfigLine> lines;
  std::string_view rest = content;
  for (std::size_t number = 1; !rest.empty(); ++number) {
    rest.remove_prefix(rest.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t\f\v"), rest.size()));
    const std::string_view from_here = rest;
    const std::string_view line = rest.substr(0, rest.find('\n'));
    if (!line.empty() && !line.starts_with('#') && !line.starts_with(';')) {
      ConfigLine setting{number, first_word_of(line)};
      try {
        if (take_setting(line, rest, setting)) {
          lines.push_back(std::move(setting));
        }
      } catch (const InvalidValue& error) {
        setting.problem = error.what();
        lines.push_back(std::move(setting));
      }
    }
    number += std::ranges::count(from_here.substr(0, from_here.size() - rest.size()), '\n');
    const std::size_t line_end = rest.find('\n');
    rest = line_end != std::string_view::npos ? rest.substr(line_end + 1) : "";
  }
  for (ConfigLine& line : lines) {
    std::ranges::replace(line.name, '-', '_');
  }
  return lines;
}

} // namespace syclcache
