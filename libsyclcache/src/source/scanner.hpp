#pragma once

#include <array>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

// Finds the directives in one text of OpenCL C, and what in it may keep a build from being cached.
// It expands no macro and evaluates no condition.
namespace syclcache {

/// The words whose meaning a key cannot hold.
inline constexpr std::array<std::string_view, 4> untracked_words = {"__TIME__", "__DATE__",
                                                                    "__TIMESTAMP__", "__has_embed"};
/// The operators that ask whether a header exists, which are called probes here.
inline constexpr std::array<std::string_view, 2> probe_words = {"__has_include",
                                                                "__has_include_next"};
/// The words that can put the path of a file into the code.
inline constexpr std::array<std::string_view, 3> path_words = {"__FILE__", "__BASE_FILE__",
                                                               "__builtin_FILE"};

/// A directive, or all the code between two directives.
struct Passage {
  enum Kind {
    /// Code, or any other directive in which macros may be expanded.
    Code,
    /// A directive in which none is, such as #error.
    Inert,
    Include,
    Define,
    Undefine,
    If,
    IfDefined,
    IfNotDefined,
    ElseIf,
    Else,
    EndIf,
  };

  Kind kind = Code;
  /// The macro that the directive defines, undefines or asks about.
  std::string_view macro;
  /// What follows the directive's name and that macro.
  std::string_view text;
  /// Whether it includes or probes a header whose name is not written out. In a definition, every
  /// probe counts, since a parameter may stand in its name.
  bool computes_name = false;
};

/// Something that the scanner has found in a passage.
struct Mention {
  std::size_t passage;
  /// It lies within the scanned text.
  std::string_view text;
};

/// A text as one kind of compiler reads it. All its views point into itself.
class ScannedText {
public:
  explicit ScannedText(std::string_view source);
  ScannedText(const ScannedText&) = delete;
  ScannedText& operator=(const ScannedText&) = delete;

  /// Returns the number, from 1, of the line in which this part of the text begins.
  std::size_t line_of(std::string_view part) const;

  std::vector<Passage> passages;
  /// The names that are written out in #include, #import and probes.
  std::vector<Mention> includes;
  /// Each of untracked_words, #embed, and each string that makes the assembler read a file.
  std::vector<Mention> hazards;
  /// If this is not empty, it says why the rest of the text cannot be split into tokens for sure.
  std::string doubt;
  std::string_view place_of_doubt;
  /// Whether a compiler might pair the conditional directives in another way.
  bool has_unsure_structure = false;
  /// Whether it defines a macro with a character in its name that the lexer does not know.
  bool has_unusual_macro = false;
  bool uses_own_path = false;
  bool pastes = false;
  /// Whether it has a word with which one of the words above begins.
  bool has_fragment = false;

private:
  std::vector<std::size_t> joints_;
  std::string spliced_;
};

/// Scans the source in each way that compilers read it. Some replace trigraphs and some do not.
std::deque<ScannedText> scan_readings(std::string_view source);

/// Returns the phrase for a text in ScannedText::hazards, such as "it uses __DATE__".
std::string describe_hazard(std::string_view text);

/// What a text depends on, as far as it tells by itself. This may list more than a compiler would
/// read, but never less.
struct SourceDependencies {
  /// The names of headers that are written out.
  std::vector<std::string> includes;
  /// A reason why it may depend on more than those, or empty if there is none.
  std::string why_untracked;
};

SourceDependencies scan_source(std::string_view source);

} // namespace syclcache
