#pragma once

#include "source/macros.hpp"
#include "source/scanner.hpp"

#include <map>
#include <set>
#include <string>

// Works out the names of headers that macros produce, as in "#include TEXT(FOLDER/a.h)".
namespace syclcache {

struct ComputedNames {
  /// The names, under every choice among the definitions of the macros that take part.
  std::set<std::string> names;
  /// Whether a name was made of words that only the compiler could have defined.
  bool has_free_words = false;
  /// The names with a word that looks like a compiler's macro, each with that word. Unless there is
  /// such a file, the word must be taken for a macro.
  std::map<std::string, std::string> with_reserved_word;
};

/// Returns the reason to refuse a name in which the compiler may replace this word.
std::string describe_reserved_word(std::string_view word);

/// Returns the headers that an #include, or the probes in a condition, may name. It takes what it
/// needs from `steps_left`. Throws Untrackable if that runs out, or if the names cannot be known.
ComputedNames compute_names(const Passage& directive, const MacroTable& macros,
                            std::size_t& steps_left);

} // namespace syclcache
