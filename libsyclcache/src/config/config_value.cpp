#include "config/config_value.hpp"

#include "config/units.hpp"
#include "os/text.hpp"

#include <algorithm>

namespace syclcache {
namespace {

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

bool is_truth(std::string_view text) {
  return text == "true" || text == "false";
}

/// Takes text up to a comment or to one of `ends`. A path may hold '#' and ';', so these start a
/// comment only after a blank, or after what TOML allows without quotes.
std::string take_unquoted(std::string_view& text, std::string_view ends) {
  std::string_view value = text.substr(0, text.find_first_of(ends));
  const std::string_view before_sign = value.substr(0, value.find('#'));
  if (before_sign.empty() || is_truth(before_sign) || whole_number(before_sign)) {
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

} // namespace

ConfigValue take_config_value(std::string_view& text) {
  ConfigValue value;
  skip_comment(text);
  if (text.starts_with('[')) {
    value.text = take_list(text);
  } else if (starts_with_quote(text)) {
    value.text = take_quoted(text);
  } else {
    value.text = take_unquoted(text, "\n");
    value.kind = value.text.empty()     ? ConfigValue::Kind::Absent
                 : is_truth(value.text) ? ConfigValue::Kind::Truth
                                        : ConfigValue::Kind::Other;
  }
  skip_comment(text);
  if (!text.empty() && text.front() != '\n') {
    throw InvalidValue("more text follows the value. Put quotes around the whole value, write a "
                       "list as [\"a\", \"b\"], or start a comment with #.");
  }
  return value;
}

} // namespace syclcache
