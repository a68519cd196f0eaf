#pragma once

#include "cli/verb.hpp"

namespace syclcache::cli {

/// Only before a verb.
inline constexpr Option version_option{"--version", "", "Print the version"};

/// What a shell can offer for an option's value or for an operand.
struct Values {
  enum class Kind {
    /// Numbers and free text.
    Nothing,
    Word,
    /// Words with commas between them.
    WordList,
    Folder,
    File,
    /// A program, and then whatever that program's own completion offers.
    Command,
  };

  Kind kind = Kind::Nothing;
  /// Separated by spaces. None of them needs quoting in any shell.
  std::string words;
};

/// These go by what the help calls the value, such as DIR, so a new option needs no entry here.
Values values_of(const Option& option);
Values operands_of(const Verb& verb);

/// Its name, and its alias if it has one.
std::vector<std::string> spellings_of(const Option& option);

} // namespace syclcache::cli
