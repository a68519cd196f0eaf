#include "source/scanner.hpp"

#include "os/text.hpp"
#include "source/lexer.hpp"

#include <algorithm>
#include <utility>

namespace syclcache {
namespace {

constexpr auto npos = std::string_view::npos;

bool is_one_of(std::string_view word, std::span<const std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool begins_one_of(std::string_view word, std::span<const std::string_view> words) {
  return std::ranges::any_of(words, [word](std::string_view whole) {
    return whole.size() > word.size() && whole.starts_with(word);
  });
}

/// The directives that matter, and what each is. Those that only newer compilers know are Else.
constexpr std::pair<std::string_view, Passage::Kind> directive_kinds[] = {
    {"define", Passage::Define},   {"include", Passage::Include},
    {"if", Passage::If},           {"endif", Passage::EndIf},
    {"ifdef", Passage::IfDefined}, {"ifndef", Passage::IfNotDefined},
    {"elif", Passage::ElseIf},     {"else", Passage::Else},
    {"undef", Passage::Undefine},  {"elifdef", Passage::Else},
    {"elifndef", Passage::Else},   {"include_next", Passage::Include},
    {"import", Passage::Include},  {"__include_macros", Passage::Include},
    {"error", Passage::Inert},     {"warning", Passage::Inert},
    {"pragma", Passage::Code},     {"embed", Passage::Code},
};

class Scanner {
public:
  Scanner(std::string_view text, ScannedText& found) : lexer_(text), found_(found) {}

  void run() {
    bool is_at_line_start = true;
    bool is_in_code = false;
    for (Token token = lexer_.next(); token.kind != Token::End && found_.doubt.empty();
         token = lexer_.next()) {
      if (token.kind == Token::LineEnd) {
        is_at_line_start = true;
      } else if (token.is_hash() && scan_directive(is_at_line_start)) {
        is_at_line_start = true;
        is_in_code = false;
      } else {
        if (!std::exchange(is_in_code, true)) {
          found_.passages.push_back({.text = token.text});
        }
        is_at_line_start = false;
        examine(token);
        extend_passage();
      }
    }
  }

private:
  Passage& passage() { return found_.passages.back(); }
  Mention mention(std::string_view text) const { return {found_.passages.size() - 1, text}; }
  void end_passage_before(std::string_view text) {
    passage().text = {passage().text.begin(), text.begin()};
  }
  void extend_passage() { end_passage_before(lexer_.rest()); }

  void give_up(std::string why, std::string_view place) {
    found_.doubt = std::move(why);
    found_.place_of_doubt = place;
  }

  /// Returns the next token of a directive, where nothing unusual may stand.
  Token peek_plain() {
    const Token token = lexer_.peek();
    if (token.is_unusual()) {
      give_up("it has an unusual character in a directive", token.text);
    }
    return token;
  }

  /// Scans what follows a '#', and returns false if that is no directive that matters. One in the
  /// middle of a line counts too, since what stands before it may be a blank to some compiler.
  bool scan_directive(bool is_at_line_start) {
    const Token name = peek_plain();
    const auto* known = std::ranges::find(directive_kinds, name.text,
                                          &std::pair<std::string_view, Passage::Kind>::first);
    if (known == std::end(directive_kinds)) {
      return false;
    }
    lexer_.next();
    found_.has_unsure_structure |=
        !is_at_line_start || (known->second == Passage::Else && name.text != "else");
    found_.passages.push_back({.kind = known->second});
    take_macro_name();
    passage().text = lexer_.rest().substr(0, 0);
    const bool is_message =
        known->second == Passage::Inert || (name.text == "pragma" && lexer_.peek().text == "mark");
    if (name.text == "embed") {
      found_.hazards.push_back(mention(name.text));
    } else if (known->second == Passage::Include) {
      take_header_name();
    }
    scan_rest_of_line();
    // Clang takes such a line as plain text, unless it is skipping the line.
    if (is_message && passage().text.find_first_of("\r\n") != npos) {
      give_up(concat("a comment may or may not begin in its #", name.text), name.text);
    }
    return true;
  }

  void take_macro_name() {
    Passage& directive = passage();
    if (directive.kind != Passage::Define && directive.kind != Passage::Undefine &&
        directive.kind != Passage::IfDefined && directive.kind != Passage::IfNotDefined) {
      return;
    }
    if (lexer_.peek().kind == Token::Word) {
      directive.macro = lexer_.next().text;
    }
    const Token next = lexer_.peek();
    if (next.is_unusual() && (directive.macro.empty() || !next.follows_space)) {
      found_.has_unsure_structure = found_.has_unusual_macro = true;
    }
  }

  void scan_rest_of_line() {
    std::string_view operator_before;
    Token token = lexer_.next();
    for (; !token.ends_line(); token = lexer_.next()) {
      // To ask whether a word is defined is not to use it.
      const bool is_asked_about =
          operator_before == "defined" && token.kind == Token::Word &&
          (passage().kind == Passage::If || passage().kind == Passage::ElseIf);
      if (!is_asked_about) {
        examine(token);
      }
      operator_before = token.text == "(" ? operator_before : token.text;
    }
    end_passage_before(token.text);
  }

  void take_header_name() {
    const Token first = peek_plain();
    const auto name = lexer_.take_header_name();
    if (!name) {
      passage().computes_name = true;
      return;
    }
    found_.includes.push_back(mention(*name));
    // In a line that it skips, Clang looks for comments and literals in the name too.
    if (first.text.starts_with('<')) {
      found_.has_unsure_structure |= name->find_first_of("'\"") != npos || name->find("//") != npos;
      if (name->find("/*") != npos) {
        give_up("a comment may or may not begin in the name of its header", *name);
      }
    }
  }

  void examine(const Token& token) {
    if (token.kind == Token::Word) {
      examine_word(token.text);
    } else if (token.kind == Token::Literal && token.text.find(".incbin") != npos) {
      found_.hazards.push_back(mention(token.text));
    } else if (token.kind == Token::Number && token.text.find('\'') != npos) {
      examine_separator(token.text);
    } else if (token.is_paste()) {
      found_.pastes = true;
    }
  }

  void examine_word(std::string_view word) {
    if (word.back() == 'R' && lexer_.rest().starts_with('"')) {
      examine_raw_string(word);
    } else if (word.front() != '_') {
      return;
    } else if (is_one_of(word, untracked_words)) {
      found_.hazards.push_back(mention(word));
    } else if (is_one_of(word, path_words)) {
      found_.uses_own_path = true;
    } else if (is_one_of(word, probe_words)) {
      passage().computes_name |= passage().kind == Passage::Define;
      if (peek_plain().text == "(") {
        lexer_.next();
        take_header_name();
      } else {
        passage().computes_name = true;
      }
    } else {
      found_.has_fragment |= begins_one_of(word, untracked_words) ||
                             begins_one_of(word, probe_words) || begins_one_of(word, path_words);
    }
  }

  /// C++ has raw strings and C has none, so only one that ends where an ordinary string would is
  /// read alike by both.
  void examine_raw_string(std::string_view prefix) {
    constexpr std::string_view prefixes[] = {"R", "LR", "uR", "UR", "u8R"};
    const std::string_view text = lexer_.peek().text;
    const std::size_t open = text.find('(');
    if (is_one_of(prefix, prefixes) &&
        (open == npos || text.find('\\') != npos ||
         !text.ends_with(concat(')', text.substr(1, open - 1), '"')))) {
      give_up("it has a raw string literal", prefix);
    }
  }

  /// To C, a digit separator begins a character literal, in which no comment can begin.
  void examine_separator(std::string_view number) {
    const std::string_view rest = lexer_.rest();
    if (rest.data() < free_of_comments_until_) {
      return;
    }
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    free_of_comments_until_ = line.data() + line.size();
    if (line.find("/*") != npos) {
      give_up("it has a digit separator before a comment", number);
    }
  }

  Lexer lexer_;
  ScannedText& found_;
  const char* free_of_comments_until_ = nullptr;
};

} // namespace

ScannedText::ScannedText(std::string_view source) : spliced_(splice_lines(source, joints_)) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  const std::string_view text = spliced_;
  Scanner(text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0), *this).run();
}

std::size_t ScannedText::line_of(std::string_view part) const {
  const auto position = static_cast<std::size_t>(part.data() - spliced_.data());
  auto line =
      static_cast<std::size_t>(std::ranges::upper_bound(joints_, position) - joints_.begin());
  // A line ends with a line feed, a carriage return, or both.
  char previous = '\0';
  for (const char next : std::string_view(spliced_).substr(0, position)) {
    line += next == '\r' || (next == '\n' && previous != '\r') ? 1 : 0;
    previous = next;
  }
  return line + 1;
}

std::deque<ScannedText> scan_readings(std::string_view source) {
  std::deque<ScannedText> readings;
  readings.emplace_back(source);
  if (const auto replaced = replace_trigraphs(source)) {
    readings.emplace_back(*replaced);
  }
  return readings;
}

std::string describe_hazard(std::string_view text) {
  if (text.find(".incbin") != npos) {
    return "its inline assembly reads a file";
  }
  return concat("it uses ", text == "embed" ? "#" : "", text);
}

SourceDependencies scan_source(std::string_view source) {
  SourceDependencies found;
  for (const ScannedText& reading : scan_readings(source)) {
    for (const Mention& include : reading.includes) {
      found.includes.emplace_back(include.text);
    }
    if (!reading.doubt.empty()) {
      found.why_untracked = reading.doubt;
    } else if (!reading.hazards.empty()) {
      found.why_untracked = describe_hazard(reading.hazards.front().text);
    } else if (std::ranges::any_of(reading.passages, &Passage::computes_name)) {
      found.why_untracked = "it computes the name of a header";
    }
  }
  return found;
}

} // namespace syclcache
