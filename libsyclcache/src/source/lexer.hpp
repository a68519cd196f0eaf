#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Splits OpenCL C into tokens, as the first phases of Clang's preprocessor do.
namespace syclcache {

/// Returns the source with its trigraphs replaced, or nothing if it has none.
std::optional<std::string> replace_trigraphs(std::string_view source);

/// Joins continued lines. `joints` gets the positions in the result at which lines were joined.
std::string splice_lines(std::string_view source, std::vector<std::size_t>& joints);

struct Token {
  enum Kind {
    End,
    LineEnd,
    Word,
    Number,
    /// A string or a character. One that is not closed ends with its line, as the apostrophe in
    /// "#error don't" does.
    Literal,
    /// A punctuator, or one byte of anything else.
    Other,
  };

  Kind kind = End;
  std::string_view text;
  bool follows_space = false;

  bool ends_line() const { return kind == End || kind == LineEnd; }
  bool is_hash() const { return text == "#" || text == "%:"; }
  bool is_paste() const { return text == "##" || text == "%:%:"; }
  /// Returns whether Clang may take it for a blank or for part of a name. That holds for a NUL, and
  /// for characters outside ASCII however they are spelt.
  bool is_unusual() const;
};

/// Reads the tokens of text whose lines have been spliced. A comment counts as a space.
class Lexer {
public:
  explicit Lexer(std::string_view text) : rest_(text) {}

  Token next();
  Token peek() const { return Lexer(rest_).next(); }

  /// If a header's name in quotes or angle brackets comes next, takes it and returns what is
  /// between them.
  std::optional<std::string_view> take_header_name();

  std::string_view rest() const { return rest_; }

private:
  bool skip_spaces();

  std::string_view rest_;
  /// No '>' comes before this place, which keeps the search for one linear.
  const char* unclosed_until_ = nullptr;
};

/// Returns the tokens of the text, without line ends.
std::vector<Token> tokens_of(std::string_view text);

} // namespace syclcache
