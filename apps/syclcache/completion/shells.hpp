#pragma once

#include "cli/verb.hpp"

#include <span>

// These functions write each shell's completion script from the table of verbs.
namespace syclcache::cli {

std::string bash_completions(std::span<const Verb> verbs);
std::string zsh_completions(std::span<const Verb> verbs);
std::string fish_completions(std::span<const Verb> verbs);

/// Shell pairs the name of a shell with the function that writes its script.
struct Shell {
  std::string_view name;
  std::string (*completions)(std::span<const Verb>);
};

inline constexpr Shell shells[] = {
    {"bash", bash_completions}, {"zsh", zsh_completions}, {"fish", fish_completions}};

} // namespace syclcache::cli
