#pragma once

#include "cli/verb.hpp"

namespace syclcache::cli {

/// Returns the verbs in the order of the help. The list is in CMakeLists.txt: each NAME there is
/// defined by a function `Verb NAME_verb()` in this folder.
std::vector<Verb> all_verbs();

} // namespace syclcache::cli
