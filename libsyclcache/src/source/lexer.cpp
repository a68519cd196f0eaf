#include "source/lexer.hpp"

#include <algorithm>

namespace syclcache {
namespace {

bool is_digit(char next) {
  return next >= '0' && next <= '9';
}

bool is_word_character(char next) {
  return is_digit(next) || ((next | 0x20) >= 'a' && (next | 0x20) <= 'z') || next == '_' ||
         next == '$';
}

bool is_blank(char next) {
  return next == ' ' || next == '\t' || next == '\f' || next == '\v';
}

bool is_line_end(char next) {
  return next == '\n' || next == '\r';
}

template <class Predicate>
std::size_t span_of(std::string_view text, Predicate belongs) {
  return static_cast<std::size_t>(std::ranges::find_if_not(text, belongs) - text.begin());
}

/// A number takes in whatever could continue one, including the digit separators of C++.
std::size_t number_size(std::string_view text) {
  std::size_t size = 1;
  for (; size < text.size(); ++size) {
    const char next = text[size];
    const int before = text[size - 1] | 0x20;
    const bool is_sign = (next == '+' || next == '-') && (before == 'e' || before == 'p');
    const bool is_separator =
        next == '\'' && size + 1 < text.size() && is_word_character(text[size + 1]);
    if (!is_word_character(next) && next != '.' && !is_sign && !is_separator) {
      break;
    }
  }
  return size;
}

std::size_t literal_size(std::string_view text) {
  std::size_t size = 1;
  for (; size < text.size() && !is_line_end(text[size]); ++size) {
    if (text[size] == text.front()) {
      return size + 1;
    }
    size += text[size] == '\\' && size + 1 < text.size() && !is_line_end(text[size + 1]) ? 1 : 0;
  }
  return size;
}

/// Only the punctuators that directives give a meaning are kept whole, and the start of a universal
/// character name.
std::size_t punctuator_size(std::string_view text) {
  for (const std::string_view longer :
       {"%:%:", "...", "%:", "##", "&&", "||", "==", "!=", "<=", ">=", "<<", ">>", "\\u", "\\U"}) {
    if (text.front() == longer.front() && text.starts_with(longer)) {
      return longer.size();
    }
  }
  return 1;
}

} // namespace

std::optional<std::string> replace_trigraphs(std::string_view source) {
  constexpr std::string_view last_characters = "=/'()!<>-";
  constexpr std::string_view meanings = "#\\^[]|{}~";
  std::string replaced;
  std::size_t done = 0;
  for (auto at = source.find("??"); at != std::string_view::npos && at + 2 < source.size();
       at = source.find("??", at + 1)) {
    if (const auto index = last_characters.find(source[at + 2]); index != std::string_view::npos) {
      replaced.append(source.substr(done, at - done)).push_back(meanings[index]);
      done = at + 3;
    }
  }
  return done == 0 ? std::nullopt : std::optional(replaced.append(source.substr(done)));
}

std::string splice_lines(std::string_view source, std::vector<std::size_t>& joints) {
  std::string spliced;
  spliced.reserve(source.size());
  for (auto slash = source.find('\\'); slash != std::string_view::npos; slash = source.find('\\')) {
    // Clang allows blanks after the backslash.
    std::string_view after = source.substr(slash + 1);
    after.remove_prefix(span_of(after, is_blank));
    if (after.empty() || !is_line_end(after.front())) {
      spliced += source.substr(0, slash + 1);
      source.remove_prefix(slash + 1);
    } else {
      spliced += source.substr(0, slash);
      joints.push_back(spliced.size());
      source = after.substr(after.starts_with("\r\n") || after.starts_with("\n\r") ? 2 : 1);
    }
  }
  return spliced += source;
}

bool Token::is_unusual() const {
  return kind == Other &&
         (text.front() == '\0' || text == "\\u" || text == "\\U" || (text.front() & 0x80) != 0);
}

bool Lexer::skip_spaces() {
  const std::size_t size = rest_.size();
  while (true) {
    rest_.remove_prefix(span_of(rest_, is_blank));
    if (rest_.starts_with("//")) {
      rest_.remove_prefix(span_of(rest_, [](char next) { return !is_line_end(next); }));
    } else if (rest_.starts_with("/*")) {
      rest_.remove_prefix(std::min(rest_.find("*/", 2), rest_.size() - 2) + 2);
    } else {
      return rest_.size() != size;
    }
  }
}

Token Lexer::next() {
  Token token{.follows_space = skip_spaces()};
  std::size_t size = 0;
  if (rest_.empty()) {
    token.kind = Token::End;
  } else if (is_line_end(rest_.front())) {
    token.kind = Token::LineEnd;
    size = 1;
  } else if (is_digit(rest_.front()) ||
             (rest_.front() == '.' && rest_.size() > 1 && is_digit(rest_[1]))) {
    token.kind = Token::Number;
    size = number_size(rest_);
  } else if (is_word_character(rest_.front())) {
    token.kind = Token::Word;
    size = span_of(rest_, is_word_character);
  } else if (rest_.front() == '"' || rest_.front() == '\'') {
    token.kind = Token::Literal;
    size = literal_size(rest_);
  } else {
    token.kind = Token::Other;
    size = punctuator_size(rest_);
  }
  token.text = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return token;
}

std::optional<std::string_view> Lexer::take_header_name() {
  skip_spaces();
  std::size_t size = 0;
  if (rest_.starts_with('"')) {
    size = literal_size(rest_);
  } else if (rest_.starts_with('<') && rest_.data() >= unclosed_until_) {
    size = span_of(rest_, [](char next) { return next != '>' && !is_line_end(next); });
    unclosed_until_ = rest_.data() + size;
    size = std::min(size + 1, rest_.size());
  }
  if (size < 2 || rest_[size - 1] != (rest_.front() == '"' ? '"' : '>')) {
    return std::nullopt;
  }
  const std::string_view name = rest_.substr(1, size - 2);
  rest_.remove_prefix(size);
  return name;
}

std::vector<Token> tokens_of(std::string_view text) {
  std::vector<Token> tokens;
  Lexer lexer(text);
  for (Token token = lexer.next(); token.kind != Token::End; token = lexer.next()) {
    if (token.kind != Token::LineEnd) {
      tokens.push_back(token);
    }
  }
  return tokens;
}

} // namespace syclcache
