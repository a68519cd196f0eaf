#include "source/scanner.hpp"

#include "os/text.hpp"

#include <algorithm>

namespace syclcache {
namespace {

constexpr std::string_view blanks = " \t\f\v";
constexpr std::string_view line_ends = "\r\n";
constexpr auto npos = std::string_view::npos;

bool is_digit(char next) {
  return next >= '0' && next <= '9';
}

bool is_word_character(char next) {
  return is_digit(next) || ((next | 0x20) >= 'a' && (next | 0x20) <= 'z') || next == '_';
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

/// Joins continued lines, as a compiler does first. Clang allows blanks after the backslash.
/// `joints`, unless it is null, gets the positions in the result at which lines were joined.
std::string splice_lines(std::string_view source, std::vector<std::size_t>* joints = nullptr) {
  std::string spliced;
  spliced.reserve(source.size());
  for (std::size_t slash = source.find('\\'); slash != npos; slash = source.find('\\')) {
    const std::string_view after =
        source.substr(std::min(source.find_first_not_of(blanks, slash + 1), source.size()));
    if (after.empty() || line_ends.find(after.front()) == npos) {
      spliced += source.substr(0, slash + 1);
      source.remove_prefix(slash + 1);
    } else {
      spliced += source.substr(0, slash);
      if (joints != nullptr) {
        joints->push_back(spliced.size());
      }
      source = after.substr(after.starts_with("\r\n") || after.starts_with("\n\r") ? 2 : 1);
    }
  }
  return spliced += source;
}

/// A line ends with a line feed, a carriage return, or both.
std::size_t count_line_ends(std::string_view text) {
  std::size_t count = 0;
  char previous = '\0';
  for (const char next : text) {
    count += next == '\r' || (next == '\n' && previous != '\r') ? 1 : 0;
    previous = next;
  }
  return count;
}

/// The number of the source's line that holds this position of its spliced text.
std::size_t line_before_splicing(std::string_view source, std::size_t position) {
  std::vector<std::size_t> joints;
  const std::string spliced = splice_lines(source, &joints);
  return 1 + count_line_ends(std::string_view(spliced).substr(0, position)) +
         static_cast<std::size_t>(std::ranges::upper_bound(joints, position) - joints.begin());
}

/// What the scanner asks about the rest of a line. It is found out once for each line, since one
/// line can raise the same questions any number of times.
struct LineTail {
  explicit LineTail(std::string_view rest) {
    const std::string_view line = rest.substr(0, rest.find_first_of(line_ends));
    end = line.data() + line.size();
    if (const std::size_t comment = line.rfind("/*"); comment != npos) {
      last_comment = line.data() + comment;
      comment_stays_open = line.find("*/", comment + 2) == npos;
      const std::size_t mark = line.substr(0, comment).rfind("mark");
      last_mark = mark != npos ? line.data() + mark : nullptr;
    }
  }

  const char* end;
  /// The last "/*", and the last "mark" before it. Each is null if there is none.
  const char* last_comment = nullptr;
  const char* last_mark = nullptr;
  bool comment_stays_open = false;
};

/// Just enough of a preprocessor's lexer to tell code from comments and literals.
class Scanner {
public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  SourceDependencies run() {
    while (!rest_.empty() && found_.why_untracked.empty()) {
      token_ = rest_.data();
      const char next = rest_.front();
      if (is_word_character(next)) {
        examine_word(take_word());
      } else if (next == '"' || next == '\'') {
        skip_literal();
      } else if (next == '#' || rest_.starts_with("%:")) {
        // Where on its line it stands is not checked: seeing a directive too many does no harm.
        rest_.remove_prefix(next == '#' ? 1 : 2);
        examine_directive();
      } else if (next != '/' || !skip_comment()) {
        rest_.remove_prefix(1);
      }
    }
    return std::move(found_);
  }

  /// Where the word, literal or directive that was examined last begins.
  const char* token() const { return token_; }

private:
  void skip_to(std::size_t position) { rest_.remove_prefix(std::min(position, rest_.size())); }

  /// Returns the facts about the rest of the current line.
  const LineTail& line() {
    if (rest_.data() > line_.end) {
      line_ = LineTail(rest_);
    }
    return line_;
  }

  bool lies_ahead(const char* place) const { return place != nullptr && place >= rest_.data(); }

  bool skip_comment() {
    if (rest_.starts_with("//")) {
      skip_to(rest_.find_first_of(line_ends));
    } else if (rest_.starts_with("/*")) {
      const bool is_in_definition = rest_.data() < in_definition_;
      skip_to(std::min(rest_.find("*/", 2), rest_.size()) + 2);
      // A line end inside a comment does not end a directive.
      if (is_in_definition && rest_.data() > in_definition_) {
        in_definition_ = line().end;
      }
    } else {
      return false;
    }
    return true;
  }

  void skip_blanks() {
    do {
      skip_to(rest_.find_first_not_of(blanks));
    } while (skip_comment());
    // Clang takes a NUL, and Unicode's spaces however they are spelt, for blanks too.
    if (rest_.starts_with('\0') || rest_.starts_with('\\') ||
        (!rest_.empty() && static_cast<unsigned char>(rest_.front()) >= 0x80)) {
      found_.why_untracked = "it has an unusual character in a directive";
    }
  }

  /// Skips a string or character literal. One that is not closed ends with its line, as the
  /// apostrophe in "#error don't" does.
  void skip_literal() {
    const char quote = rest_.front();
    std::size_t end = 1;
    while (end < rest_.size() && rest_[end] != quote && rest_[end] != '\n' && rest_[end] != '\r') {
      end += rest_[end] == '\\' ? 2 : 1;
    }
    if (rest_.substr(0, end).find(".incbin") != npos) {
      found_.why_untracked = "its inline assembly reads a file";
    }
    skip_to(end + 1);
  }

  std::string_view take_word() {
    const auto end = std::find_if_not(rest_.begin(), rest_.end(), is_word_character);
    const std::string_view word(rest_.begin(), end);
    rest_.remove_prefix(word.size());
    return word;
  }

  void examine_word(std::string_view word) {
    // Whether these two are tokens depends on the language, and with it where comments begin.
    if (rest_.starts_with('"') && is_one_of(word, {"R", "LR", "uR", "UR", "u8R"})) {
      found_.why_untracked = "it has a raw string literal";
    } else if (rest_.starts_with('\'') && is_digit(word.front()) &&
               lies_ahead(line().last_comment)) {
      found_.why_untracked = "it has a digit separator before a comment";
    } else if (!word.starts_with("__")) {
      return;
    } else if (is_one_of(word, {"__TIME__", "__DATE__", "__TIMESTAMP__", "__has_embed"})) {
      found_.why_untracked = concat("it uses ", word);
    } else if (is_one_of(word, {"__FILE__", "__BASE_FILE__", "__builtin_FILE"})) {
      found_.uses_own_path = true;
    } else if (is_one_of(word, {"__has_include", "__has_include_next"})) {
      examine_probe(word);
    }
  }

  void examine_probe(std::string_view word) {
    skip_blanks();
    if (rest_.starts_with('(')) {
      rest_.remove_prefix(1);
      take_header_name(word);
    } else if (in_definition_ >= rest_.data()) {
      found_.why_untracked = concat("it gives ", word, " another name");
    }
  }

  void examine_directive() {
    skip_blanks();
    const std::string_view name = take_word();
    if (is_one_of(name, {"include", "include_next", "import", "__include_macros"})) {
      take_header_name(concat('#', name));
    } else if (name == "embed") {
      found_.why_untracked = "it uses #embed";
    } else if (is_one_of(name, {"warning", "error", "pragma"})) {
      examine_message(name);
    } else if (name == "define") {
      in_definition_ = line().end;
    } else if (!name.empty()) {
      examine_word(name);
    }
  }

  /// Clang takes the rest of such a line as plain text, unless it is skipping the line.
  void examine_message(std::string_view directive) {
    const LineTail& tail = line();
    if (lies_ahead(tail.last_comment) && tail.comment_stays_open &&
        (directive != "pragma" || lies_ahead(tail.last_mark))) {
      found_.why_untracked = concat("a comment may or may not begin in its #", directive);
    }
  }

  void take_header_name(std::string_view construct) {
    skip_blanks();
    const std::size_t end = rest_.starts_with('"')   ? rest_.find_first_of("\"\r\n", 1)
                            : rest_.starts_with('<') ? rest_.find_first_of(">\r\n", 1)
                                                     : npos;
    if (end == npos || line_ends.find(rest_[end]) != npos) {
      found_.why_untracked = concat("it has a computed ", construct);
      return;
    }
    found_.includes.emplace_back(rest_.substr(1, end - 1));
    skip_to(end + 1);
  }

  std::string_view rest_;
  const char* token_ = rest_.data();
  /// This may describe an earlier line, so read it through line().
  LineTail line_{rest_};
  /// The end of the latest #define's line.
  const char* in_definition_ = rest_.data();
  SourceDependencies found_;
};

} // namespace

SourceDependencies scan_source(std::string_view source) {
  // Some drivers' compilers replace trigraphs and some do not.
  if (const std::size_t at = std::min(source.find("?\?="), source.find("?\?/")); at != npos) {
    return {.why_untracked = "it has a trigraph",
            .line = 1 + count_line_ends(source.substr(0, at))};
  }
  const std::string spliced = splice_lines(source);
  Scanner scanner(spliced);
  SourceDependencies found = scanner.run();
  if (!found.why_untracked.empty()) {
    found.line =
        line_before_splicing(source, static_cast<std::size_t>(scanner.token() - spliced.data()));
  }
  return found;
}

} // namespace syclcache
