#include "key/include_options.hpp"

#include "key/headers.hpp"
#include "key/options.hpp"
#include "os/text.hpp"

#include <algorithm>

namespace syclcache {
namespace {

constexpr std::string_view folder_flags[] = {"-I", "-isystem", "-iquote", "-idirafter"};
constexpr std::string_view file_flags[] = {"-include", "-imacros"};

/// The beginnings of options that read files, or that pass on others which might.
constexpr std::string_view untracked_flags[] = {
    "@",          "-include-pch", "-isystem-after", "-iprefix",
    "-iwith",     "-isysroot",    "-ivfs",          "-iframework",
    "-internal-", "--include",    "--imacros",      "--sysroot",
    "-X",         "-Wp,",         "-fmodule",       "-fplugin",
    "-fprofile-", "-mlink-",      "-resource-dir",  "-working-directory",
    "-cmc",       "-cxx-isystem", "-c-isystem"};

std::string_view flag_at_start(std::string_view token, std::span<const std::string_view> flags) {
  const auto found = std::find_if(flags.begin(), flags.end(),
                                  [&](std::string_view flag) { return token.starts_with(flag); });
  return found != flags.end() ? *found : std::string_view();
}

/// Double quotes around the whole path are the one kind of quoting that the specification has.
std::string unquoted_path(std::string_view text) {
  if (text.size() >= 2 && text.front() == '"' && text.back() == '"') {
    text = text.substr(1, text.size() - 2);
  }
  if (text.empty() || text.starts_with('=') || text == "-" ||
      text.find_first_of("\"'\\") != std::string_view::npos) {
    throw Untrackable(concat("drivers differ in how they read the path ", text));
  }
  return std::string(text);
}

/// A token that is kept whole because of its quotes may be several options to some driver.
void check_hides_no_option(std::string_view token) {
  std::vector<std::string> pieces = split(token, " \t\r\n\"'\\");
  const bool first_is_the_option = token.starts_with('-');
  for (std::size_t index = first_is_the_option ? 1 : 0; index < pieces.size(); ++index) {
    if (!flag_at_start(pieces[index], folder_flags).empty() ||
        !flag_at_start(pieces[index], file_flags).empty() || pieces[index] == "-s" ||
        (pieces[index] != "@" && !flag_at_start(pieces[index], untracked_flags).empty())) {
      throw Untrackable(concat("drivers differ in how they read the quotes in ", token));
    }
  }
}

} // namespace

std::string folder_label(std::size_t index) {
  return concat("$I", index);
}

IncludeOptions parse_include_options(std::string_view options) {
  IncludeOptions found;
  const std::vector<std::string> tokens = option_tokens(options);
  std::vector<std::string> labelled;
  for (auto token = tokens.begin(); token != tokens.end(); ++token) {
    const auto argument_of = [&](std::string_view flag) {
      const bool apart = *token == flag && token + 1 != tokens.end();
      return apart ? *++token : token->substr(flag.size());
    };
    if (!flag_at_start(*token, untracked_flags).empty()) {
      throw Untrackable(concat("the option ", *token, " may read files that cannot be tracked"));
    }
    if (const auto flag = flag_at_start(*token, folder_flags); !flag.empty()) {
      const std::string path = argument_of(flag);
      // The quotes stay in the key: PoCL takes them for part of the name, and looks elsewhere.
      const std::string_view quote = path.starts_with('"') ? "\"" : "";
      labelled.push_back(concat(flag, quote, folder_label(found.folders.size()), quote));
      found.folders.push_back(unquoted_path(path));
      continue;
    }
    const auto first = token;
    if (const auto flag = flag_at_start(*token, file_flags); !flag.empty()) {
      found.forced_includes.push_back(unquoted_path(argument_of(flag)));
    } else if (*token == "-s") {
      found.source_paths.push_back(unquoted_path(argument_of("-s")));
    } else {
      if (token->starts_with("-D")) {
        // Without its quotes, since some drivers remove them.
        found.definitions.push_back(join(split(argument_of("-D"), "\"'"), " "));
      }
      check_hides_no_option(*token);
      found.debug_info |= first->starts_with("-g") || *first == "-profiling";
    }
    labelled.insert(labelled.end(), first, token + 1);
  }
  found.with_folders_labelled = join(labelled, " ");
  return found;
}

bool is_self_contained(std::string_view options) {
  try {
    const IncludeOptions found = parse_include_options(options);
    return found.folders.empty() && found.forced_includes.empty() && found.source_paths.empty();
  } catch (const Untrackable&) {
    return false;
  }
}

} // namespace syclcache
