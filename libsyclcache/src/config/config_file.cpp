#include "config/config_file.hpp"

#include "config/units.hpp"
#include "os/file.hpp"
#include "os/text.hpp"

#include <algorithm>

#include <toml++/toml.h>

namespace syclcache {
namespace {

/// Both are far more than settings and comments need. The parser runs on a thread of the host, with
/// a stack of any size. It limits the nesting of lists, but not that of names such as a.b.c.
constexpr std::size_t max_file_size = std::size_t{64} << 10;
constexpr std::ptrdiff_t max_dots = 4096;

/// A line that looks like a comment is no name, unless a quote ends a long string on it.
std::ptrdiff_t dots_outside_comments(std::string_view content) {
  std::ptrdiff_t dots = 0;
  for (const std::string& line : split(content, "\n")) {
    if (!trim(line).starts_with('#') || line.find_first_of("\"'") != std::string::npos) {
      dots += std::ranges::count(line, '.');
    }
  }
  return dots;
}

[[noreturn]] void reject(const std::string& path, const toml::source_region& where,
                         std::string_view problem) {
  throw InvalidValue(concat(path, ':', where.begin.line, ": ", problem,
                            ". Write each setting as a line such as max_size = \"8GiB\", in UTF-8, "
                            "with quotes around text."));
}

std::string text_of(const toml::node& node, const std::string& path, std::string_view name) {
  if (const auto* text = node.as_string()) {
    return text->get();
  }
  if (const auto* number = node.as_integer()) {
    return concat(number->get());
  }
  if (const auto* truth = node.as_boolean(); truth != nullptr && name == "copy_hits") {
    return truth->get() ? "on" : "off";
  }
  if (const auto* list = node.as_array()) {
    std::vector<std::string> items;
    for (const toml::node& item : *list) {
      items.push_back(text_of(item, path, name));
    }
    return join(items, ":");
  }
  reject(path, node.source(),
         node.is_table() ? concat("there are no sections such as [", name, ']')
                         : concat('\'', name, "' must be text, a whole number or a list"));
}

} // namespace

SettingValues read_config_file(const std::string& path) {
  SettingValues values;
  if (const auto content = os::read_file(path, max_file_size)) {
    if (dots_outside_comments(*content) > max_dots) {
      throw InvalidValue(concat(path, " has more than ", max_dots,
                                " dots, which no settings need. Shorten its names and comments."));
    }
    try {
      const toml::table table = toml::parse(*content);
      for (const auto& [name, node] : table) {
        values.emplace(name.str(), text_of(node, path, name.str()));
      }
    } catch (const toml::parse_error& error) {
      reject(path, error.source(), error.description());
    }
  }
  return values;
}

} // namespace syclcache
