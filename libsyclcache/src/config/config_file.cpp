#include "config/config_file.hpp"

#include "config/settings.hpp"
#include "config/units.hpp"
#include "os/file.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <string>
#include <string_view>

#include <SimpleIni.h>

namespace syclcache {
namespace {

/// Holds what follows the `=` in a config file.
struct ConfigValue {
  enum class Kind {
    /// Nothing stands there, or only a comment.
    Absent,
    /// It is `true` or `false`, with no quotes.
    Boolean,
    Other,
  };

  Kind kind = Kind::Other;
  /// This is the value without its quotes and escapes. A list's items are joined by ':'.
  std::string text;
};

constexpr char unclosed_list[] = "a list does not end. Put a comma between its items and ] after "
                                 "the last.";

void skip_any_of(std::string_view& text, std::string_view letters) {
  text.remove_prefix(std::min(text.find_first_not_of(letters), text.size()));
}

bool skip_start(std::string_view& text, std::string_view start) {
  const bool found = text.starts_with(start);
  text.remove_prefix(found ? start.size() : 0);
  return found;
}

/// Skips blanks and a comment, up to the end of the line.
void skip_comment(std::string_view& text) {
  skip_any_of(text, " \t");
  if (text.starts_with('#') || text.starts_with(';')) {
    text.remove_prefix(std::min(text.find('\n'), text.size()));
  }
}

std::string as_utf8(std::uint64_t code) {
  const int further = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr unsigned leads[] = {0, 0xc0, 0xe0, 0xf0};
  std::string bytes(1, static_cast<char>(leads[further] | code >> (6 * further)));
  for (int shift = 6 * (further - 1); shift >= 0; shift -= 6) {
    bytes += static_cast<char>(0x80 | (code >> shift & 0x3f));
  }
  return bytes;
}

/// Takes what follows a backslash, and returns what it stands for.
std::string take_escape(std::string_view& text) {
  constexpr std::string_view letters = "btnfr\"\\";
  constexpr std::string_view meanings = "\b\t\n\f\r\"\\";
  const char letter = text.empty() ? '\n' : text.front();
  text.remove_prefix(text.empty() ? 0 : 1);
  if (const std::size_t index = letters.find(letter); index != std::string_view::npos) {
    return std::string(meanings.substr(index, 1));
  }
  const std::size_t digits = letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
  const auto code = parse_unsigned(text.substr(0, digits), 16);
  if (!code || text.size() < digits || *code > 0x10ffff) {
    throw InvalidValue("a backslash in double quotes starts no escape. Write \\\\, or use single "
                       "quotes.");
  }
  text.remove_prefix(digits);
  return as_utf8(*code);
}

std::string take_quoted(std::string_view& text) {
  const char quote = text.front();
  const bool is_long = text.starts_with(std::string(3, quote));
  const std::string mark(is_long ? 3 : 1, quote);
  text.remove_prefix(mark.size());
  if (is_long) {
    skip_start(text, "\n");
  }
  std::string value;
  // Of more than three quotes in a row, the last three end a long text.
  while (!text.starts_with(mark) || (is_long && text.substr(1).starts_with(mark))) {
    if (text.empty() || (text.front() == '\n' && !is_long)) {
      throw InvalidValue(concat("the closing quote is missing. End the text with ", mark, '.'));
    }
    if (quote != '"' || !skip_start(text, "\\")) {
      value += text.front();
      text.remove_prefix(1);
    } else if (is_long && text.find('\n') <= text.find_first_not_of(" \t")) {
      skip_any_of(text, white_space);
    } else {
      value += take_escape(text);
    }
  }
  text.remove_prefix(mark.size());
  return value;
}

/// Reads TOML's spellings of a whole number, such as +5, 1_000 and 0x400.
std::optional<std::uint64_t> whole_number(std::string_view text) {
  skip_start(text, "+");
  const int base = skip_start(text, "0x")   ? 16
                   : skip_start(text, "0o") ? 8
                   : skip_start(text, "0b") ? 2
                                            : 10;
  if ((base == 10 && text.size() > 1 && text.front() == '0') || text.starts_with('_') ||
      text.ends_with('_')) {
    return std::nullopt;
  }
  return parse_unsigned(join(split(text, "_"), ""), base);
}

bool is_boolean(std::string_view text) {
  return text == "true" || text == "false";
}

/// Takes text up to a comment or to one of `ends`. A path may hold '#' and ';', so these start a
/// comment only after a blank, or after what TOML allows without quotes.
std::string take_unquoted(std::string_view& text, std::string_view ends) {
  std::string_view value = text.substr(0, text.find_first_of(ends));
  const std::string_view before_sign = value.substr(0, value.find('#'));
  if (before_sign.empty() || is_boolean(before_sign) || whole_number(before_sign)) {
    value = before_sign;
  }
  value = value.substr(
      0, std::min({value.find(" #"), value.find("\t#"), value.find(" ;"), value.find("\t;")}));
  text.remove_prefix(value.size());
  value = trim(value);

  // Each of these would otherwise become part of a folder's name.
  constexpr std::string_view pasted[] = {"\u201c", "\u201d", "\u201e",
                                         "\u2018", "\u2019", "\u00a0"};
  if (std::ranges::any_of(pasted, [value](std::string_view mark) {
        return value.starts_with(mark) || value.ends_with(mark);
      })) {
    throw InvalidValue("the value has a typographic quote or space. Type it again.");
  }
  if (value.ends_with('"') || value.ends_with('\'')) {
    throw InvalidValue("the opening quote is missing. Put quotes around the whole value, or none.");
  }
  if (value.find_first_of("{=`") == 0) {
    throw InvalidValue(concat("a value cannot start with ", value.front(),
                              ". Remove that, or put the value in quotes."));
  }
  const auto number = whole_number(value);
  return number ? concat(*number) : std::string(value);
}

bool starts_with_quote(std::string_view text) {
  return text.starts_with('"') || text.starts_with('\'');
}

std::string take_list(std::string_view& text) {
  std::vector<std::string> items;
  std::size_t depth = 0;
  bool wants_item = true;
  do {
    skip_comment(text);
    if (skip_start(text, "\n")) {
      continue;
    }
    if (skip_start(text, ",")) {
      wants_item = true;
    } else if (skip_start(text, "]")) {
      --depth;
      wants_item = false;
    } else if (text.empty() || !wants_item) {
      throw InvalidValue(unclosed_list);
    } else if (skip_start(text, "[")) {
      ++depth;
    } else if (starts_with_quote(text)) {
      items.push_back(take_quoted(text));
      wants_item = false;
    } else {
      // An '=' shows that the next setting has been reached.
      items.push_back(take_unquoted(text, ",]=\n"));
      wants_item = false;
    }
  } while (depth > 0);
  return join(items, ":");
}

/// Removes a value from the front of the text: words with no quotes, or one of TOML's strings,
/// whole numbers or lists. Only a comment may follow it on its last line. Throws InvalidValue,
/// whose message never repeats the value.
ConfigValue take_config_value(std::string_view& text) {
  ConfigValue value;
  skip_comment(text);
  if (text.starts_with('[')) {
    value.text = take_list(text);
  } else if (starts_with_quote(text)) {
    value.text = take_quoted(text);
  } else {
    value.text = take_unquoted(text, "\n");
    value.kind = value.text.empty()       ? ConfigValue::Kind::Absent
                 : is_boolean(value.text) ? ConfigValue::Kind::Boolean
                                          : ConfigValue::Kind::Other;
  }
  skip_comment(text);
  if (!text.empty() && text.front() != '\n') {
    throw InvalidValue("more text follows the value. Put quotes around the whole value, write a "
                       "list as [\"a\", \"b\"], or start a comment with #.");
  }
  return value;
}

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
  if (starts_with_quote(key)) {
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
  std::string name = setting.name;
  std::ranges::replace(name, '-', '_');
  const auto takes_it = [&name](const SettingInfo& row) {
    return row.is_switch && row.name == name;
  };
  if (value.kind == ConfigValue::Kind::Boolean &&
      std::ranges::none_of(settings_table(), takes_it)) {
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
