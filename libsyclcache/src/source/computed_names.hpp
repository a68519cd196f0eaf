#pragma once

#include "source/macros.hpp"
#include "source/scanner.hpp"

#include <set>
#include <string>

// Works out the names of headers that macros produce, as in "#include TEXT(FOLDER/a.h)".
namespace syclcache {

struct ComputedNames {
  /// The names, under every choice among the definitions of the macros that take part.
  std::set<std::string> names;
  /// Whether a name was made of words that only the compiler could have defined.
  bool has_free_words = false;
};

/// Returns the headers that an #include, or the probes in a condition, may name. It takes what it
/// needs from `steps_left`. Throws Untrackable if that runs out, or if the names cannot be known.
ComputedNames compute_names(const Passage& directive, const MacroTable& macros,
                            std::size_t& steps_left);

} // namespace syclcache
