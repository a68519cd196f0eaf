#pragma once

#include "cli/verb.hpp"

#include <span>

namespace syclcache::cli {

/// The verb's own options, then those that every verb has.
std::vector<Option> options_of(const Verb& verb);

/// "syclcache show [--json] [--dir DIR] KEY"
std::string usage_of(const Verb& verb);

std::string help_for(const Verb& verb);
std::string general_help(std::span<const Verb> verbs);

} // namespace syclcache::cli
