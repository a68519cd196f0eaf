#pragma once

#include "cli/verb.hpp"

#include <span>

// Completion scripts, written from the table of verbs.
namespace syclcache::cli {

std::string bash_completions(std::span<const Verb> verbs);
std::string zsh_completions(std::span<const Verb> verbs);
std::string fish_completions(std::span<const Verb> verbs);

struct Shell {
  std::string_view name;
  std::string (*completions)(std::span<const Verb>);
};

inline constexpr Shell shells[] = {
    {"bash", bash_completions}, {"zsh", zsh_completions}, {"fish", fish_completions}};

} // namespace syclcache::cli
