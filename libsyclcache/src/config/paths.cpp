#include "config/paths.hpp"

#include "config/units.hpp"
#include "os/file.hpp"
#include "os/text.hpp"

#include <algorithm>

#include <unistd.h>

namespace syclcache {
namespace {

constexpr std::string_view variable_letters =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789";

/// Returns the name with which the text starts, which may be empty.
std::string_view leading_name(std::string_view text) {
  return text.find_first_of("0123456789") == 0
             ? ""
             : text.substr(0, text.find_first_not_of(variable_letters));
}

/// Whether a '$' that this text follows starts a variable.
bool continues_as_variable(std::string_view text) {
  return text.starts_with('{') || !leading_name(text).empty();
}

std::string value_of_variable(std::string_view name, const os::Environment& variables) {
  auto value = os::value_of(variables, name);
  if (!value && name == "USER") {
    // cron sets only this one.
    value = os::value_of(variables, "LOGNAME");
  }
  if (!value) {
    throw InvalidValue(concat("the variable ", name,
                              " is not set. Set it, spell the path out, or write $$ for a $ in a "
                              "folder's name."));
  }
  return *value;
}

std::string expanded(std::string_view text, const os::Environment& variables) {
  std::string result;
  for (std::size_t sign = text.find('$'); sign != std::string_view::npos; sign = text.find('$')) {
    result += text.substr(0, sign);
    text.remove_prefix(sign + 1);
    if (!continues_as_variable(text)) {
      result += '$';
      text.remove_prefix(text.starts_with('$') ? 1 : 0);
      continue;
    }
    const bool has_braces = text.starts_with('{');
    const std::string_view name = leading_name(text.substr(has_braces ? 1 : 0));
    if (has_braces && (name.empty() || !text.substr(name.size() + 1).starts_with('}'))) {
      throw InvalidValue("only a variable's name can stand in ${ }. Write $NAME or ${NAME}.");
    }
    result += value_of_variable(name, variables);
    text.remove_prefix(name.size() + (has_braces ? 2 : 0));
  }
  return result.append(text);
}

/// Returns the text with its variables replaced, where its source has that done.
std::string text_without_url(const SettingText& value, const os::Environment& variables,
                             bool (*has_url)(std::string_view)) {
  // The first look comes before expanding, since a part of a password may pass for a variable.
  if (!has_url(value.text)) {
    std::string text = value.expands ? expanded(value.text, variables) : value.text;
    if (!has_url(text)) {
      return text;
    }
  }
  throw InvalidValue("a path is needed, not a URL. Give the URL of a remote to 'syclcache pull', "
                     "or to 'syclcache run --remote'.");
}

/// Where variables are the shell's job, one that is left over must not become a new folder's name.
void refuse_unexpanded_variable(std::string_view text, const std::string& base) {
  for (std::size_t sign = text.find('$'); sign != std::string_view::npos;
       sign = text.find('$', sign + 1)) {
    const std::string folder = concat(base, text.substr(0, text.find('/', sign)));
    if (continues_as_variable(text.substr(sign + 1)) && ::access(folder.c_str(), F_OK) != 0) {
      throw InvalidValue(concat("there is no ", folder,
                                ", and variables are not expanded here. Let the shell expand it "
                                "or, if that is really its name, create it first."));
    }
  }
}

std::string made_absolute(std::string path, const SettingText& source,
                          const os::Environment& variables) {
  // A file of variables that was saved on Windows leaves this at the end of each value.
  if (path.ends_with('\r')) {
    path.pop_back();
  }
  if (path.empty()) {
    return path;
  }
  if (path.find('\0') != std::string::npos) {
    throw InvalidValue("a path cannot hold a NUL character. Remove it.");
  }
  if (path == "~" || path.starts_with("~/")) {
    const auto home = os::value_of(variables, "HOME");
    if (!home || looks_like_url(*home)) {
      throw InvalidValue(concat('\'', path, "' needs HOME to name a folder. Give a full path."));
    }
    path.replace(0, 1, *home);
  } else if (path.starts_with('~')) {
    throw InvalidValue("~ can stand only for your own home, as in ~/cache. Give a full path.");
  }
  const std::string base = path.starts_with('/') ? "" : source.base_directory;
  if (!source.expands) {
    refuse_unexpanded_variable(path, base);
  }
  path = os::absolute_path(base + path);
  path.erase(std::max<std::size_t>(path.find_last_not_of('/') + 1, 1));
  return path;
}

} // namespace

std::string parse_path(const SettingText& value, const os::Environment& variables) {
  return made_absolute(text_without_url(value, variables, looks_like_url), value, variables);
}

std::vector<std::string> parse_paths(const SettingText& value, const os::Environment& variables) {
  std::vector<std::string> paths;
  for (const std::string& item : split(text_without_url(value, variables, list_has_url), ":")) {
    for (const char* next_path : {", /", ",/", ", ~/", ",~/", ";/", ";~/"}) {
      if (item.find(next_path) != std::string::npos) {
        throw InvalidValue("two paths seem to be run together. Separate them with ':'.");
      }
    }
    if (const std::string_view path = trim(item); !path.empty()) {
      paths.push_back(made_absolute(std::string(path), value, variables));
    }
  }
  return paths;
}

bool names_variable(std::string_view text) {
  for (std::size_t sign = text.find('$'); sign != std::string_view::npos;
       sign = text.find('$', sign + 2)) {
    if (continues_as_variable(text.substr(sign + 1))) {
      return true;
    }
  }
  return false;
}

std::string escaped_path(std::string_view path) {
  std::string escaped;
  for (; !path.empty(); path.remove_prefix(1)) {
    const bool is_special =
        path.starts_with("$$") || (path.front() == '$' && continues_as_variable(path.substr(1)));
    escaped.append(is_special ? 2 : 1, path.front());
  }
  return escaped;
}

} // namespace syclcache
