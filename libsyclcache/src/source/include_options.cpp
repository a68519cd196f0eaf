#include "source/include_options.hpp"

#include "intel/options.hpp"
#include "key/request.hpp"
#include "os/text.hpp"
#include "source/macros.hpp"
#include "source/untrackable.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace syclcache {
namespace {

using OptionList = std::vector<std::string>;

/// One way in which a driver may split options.
struct Quoting {
  /// The characters between which a blank does not split.
  std::string_view quotes;
  bool removes_quotes;
  bool has_escapes;
};

OptionList split_options(std::string_view options, const Quoting& quoting) {
  OptionList tokens(1);
  char open_quote = 0;
  for (std::size_t index = 0; index < options.size(); ++index) {
    const char next = options[index];
    if (quoting.has_escapes && next == '\\' && open_quote != '\'' && index + 1 < options.size()) {
      tokens.back() += options[++index];
    } else if (open_quote != 0 ? next == open_quote
                               : quoting.quotes.find(next) != std::string_view::npos) {
      open_quote = open_quote != 0 ? '\0' : next;
      tokens.back().append(quoting.removes_quotes ? 0 : 1, next);
    } else if (open_quote == 0 && white_space.find(next) != std::string_view::npos) {
      tokens.emplace_back();
    } else {
      tokens.back() += next;
    }
  }
  std::erase(tokens, "");
  return tokens;
}

/// Returns the different lists of tokens that drivers may make of the options.
std::set<OptionList> readings_of(std::string_view options) {
  if (options.find_first_of("\"'\\") == std::string_view::npos) {
    return {split(options, white_space)};
  }
  std::set<OptionList> readings;
  for (const std::string_view quotes : {"", "\"", "'", "\"'"}) {
    for (const bool has_escapes : {false, true}) {
      readings.insert(split_options(options, {quotes, true, has_escapes}));
      OptionList tokens = split_options(options, {quotes, false, has_escapes});
      readings.insert(tokens);
      // Some drivers split first, and then take the quotes off.
      for (std::string& token : tokens) {
        std::erase(token, '"');
      }
      readings.insert(tokens);
    }
  }
  return readings;
}

/// Returns the argument of the option at this place, which is joined to it or is the next token.
std::string argument_at(const OptionList& tokens, std::size_t index, const OptionRow& row) {
  const bool is_apart = tokens[index] == row.spelling && index + 1 < tokens.size();
  return is_apart ? tokens[index + 1] : tokens[index].substr(row.spelling.size());
}

/// Returns the path if it is plain. Double quotes around all of it are the one kind of quoting that
/// the specification has.
std::optional<std::string> plain_path(std::string_view text) {
  if (text.size() >= 2 && text.front() == '"' && text.back() == '"') {
    text = text.substr(1, text.size() - 2);
  }
  const bool is_plain = !text.empty() && !text.starts_with('=') && text != "-" &&
                        text.find_first_of("\"'\\") == std::string_view::npos;
  return is_plain ? std::optional(std::string(text)) : std::nullopt;
}

/// Returns whether a token that is kept whole because of its quotes may hold an option that reads
/// files.
bool hides_option(std::string_view token) {
  using namespace option_table;
  const OptionList pieces = split(token, " \t\r\n\"'\\");
  return std::any_of(pieces.begin() + (token.starts_with('-') ? 1 : 0), pieces.end(),
                     [](const std::string& piece) {
                       return find_option_row(piece, TakesFolder | TakesHeader | TakesSourcePath);
                     });
}

/// Returns whether the option takes the next token for its argument.
bool is_bare_option(std::string_view token) {
  using namespace option_table;
  const OptionRow* row =
      find_option_row(token, TakesFolder | TakesHeader | TakesSourcePath | TakesDefinition);
  return row != nullptr && row->spelling == token;
}

/// Fills in `folders` and `with_folders_labelled`, if it is clear where in the text the folders
/// are.
void label_folders(std::string_view options, IncludeOptions& found) {
  const OptionList tokens = option_tokens(options);
  OptionList folders;
  OptionList labelled;
  found.with_folders_labelled = join(tokens, " ");
  for (std::size_t index = 0; index < tokens.size(); ++index) {
    const OptionRow* row = find_option_row(tokens[index], option_table::TakesFolder);
    if (row == nullptr) {
      if (hides_option(tokens[index])) {
        return;
      }
      labelled.push_back(tokens[index]);
      continue;
    }
    // It may be the argument of another option, and then is no folder.
    if (index > 0 && is_bare_option(tokens[index - 1])) {
      return;
    }
    const std::string argument = argument_at(tokens, index, *row);
    index += tokens[index] == row->spelling ? 1 : 0;
    const auto path = plain_path(argument);
    // To a driver that ignores the quotes, part of the path may be an option.
    if (!path || concat(' ', *path).find(" -") != std::string::npos) {
      return;
    }
    // The quotes stay in the key: PoCL takes them for part of the name, and looks elsewhere.
    const std::string_view quote = argument.starts_with('"') ? "\"" : "";
    labelled.push_back(concat(row->spelling, quote, folder_label(folders.size()), quote));
    folders.push_back(*path);
  }
  found.folders = std::move(folders);
  found.with_folders_labelled = join(labelled, " ");
}

/// Collects what the readings of some options say.
class OptionReader {
public:
  explicit OptionReader(IncludeOptions& found) : found_(found) {}

  /// An argument counts as an option too, since a driver may have seen an empty one before it.
  void read(const OptionList& tokens) {
    using namespace option_table;
    std::set<std::string> defined;
    for (std::size_t index = 0; index < tokens.size(); ++index) {
      const std::string& token = tokens[index];
      if (find_option_row(token, Untracked) != nullptr && token != "@") {
        throw Untrackable(concat("the option ", token, " may read files that cannot be tracked"));
      }
      found_.debug_info |= find_option_row(token, RecordsPaths) != nullptr;
      undefines_ |= token.starts_with("-U") || token == "-undef";
      const OptionRow* row =
          find_option_row(token, TakesFolder | TakesHeader | TakesSourcePath | TakesDefinition);
      if (row == nullptr) {
        continue;
      }
      const std::string argument = argument_at(tokens, index, *row);
      if (row->has_any(TakesFolder)) {
        found_.other_folders.insert(argument);
        // Clang takes a leading '=' for the root of the system.
        if (argument.starts_with('=')) {
          found_.other_folders.insert(argument.substr(1));
        }
      } else if (row->has_any(TakesDefinition)) {
        add(found_.definitions, *row, argument);
        if (index == 0 || !is_bare_option(tokens[index - 1])) {
          defined.insert(argument.substr(0, argument.find_first_of("=(")));
        }
      } else {
        add(row->has_any(TakesHeader) ? found_.forced_includes : found_.source_paths, *row,
            argument);
      }
    }
    for (const std::string& name : defined) {
      ++times_defined_[name];
    }
    ++readings_;
  }

  std::set<std::string> certain_macros() const {
    std::set<std::string> names;
    for (const auto& [name, count] : times_defined_) {
      if (count == readings_ && !undefines_) {
        names.insert(name);
      }
    }
    // OpenCL has every compiler define this.
    if (!undefines_) {
      names.emplace("__OPENCL_VERSION__");
    }
    return names;
  }

private:
  void add(OptionList& list, const OptionRow& row, const std::string& argument) {
    if (seen_.emplace(row.flags, argument).second) {
      list.push_back(argument);
    }
  }

  IncludeOptions& found_;
  std::set<std::pair<unsigned, std::string>> seen_;
  std::map<std::string, std::size_t> times_defined_;
  std::size_t readings_ = 0;
  bool undefines_ = false;
};

} // namespace

std::string folder_label(std::size_t index) {
  return concat("$I", index);
}

IncludeOptions parse_include_options(std::string_view options) {
  IncludeOptions found;
  OptionReader reader(found);
  for (const OptionList& tokens : readings_of(options)) {
    reader.read(tokens);
  }
  // A line end or the start of a comment may make a driver drop the options that follow it.
  if (!has_odd_spacing(options) && options.find("/*") == std::string_view::npos) {
    found.certain_macros = reader.certain_macros();
  }
  // These are in "-cl-std=CLC++", in Clang's "-x LANGUAGE" and in the options of C for Metal.
  const auto is_mentioned = [options](const char* text) {
    return options.find(text) != std::string_view::npos;
  };
  if (std::ranges::any_of(std::array{"++", "-x", "-cm"}, is_mentioned)) {
    for (const std::string_view name : macros_of_other_languages) {
      found.definitions.push_back(concat(name, "=__some_value"));
    }
  }
  label_folders(options, found);
  for (const std::string& folder : found.folders) {
    found.other_folders.erase(folder);
  }
  return found;
}

bool is_self_contained(std::string_view options) {
  try {
    const IncludeOptions found = parse_include_options(options);
    return found.folders.empty() && found.other_folders.empty() && found.forced_includes.empty() &&
           found.source_paths.empty();
  } catch (const Untrackable&) {
    return false;
  }
}

} // namespace syclcache
