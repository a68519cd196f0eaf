#pragma once

#include "cli/verb.hpp"

namespace syclcache::cli {

/// In the order of the help. The list is in CMakeLists.txt: each NAME there is defined by
/// `Verb NAME_verb()` in verbs/NAME.cpp.
std::vector<Verb> all_verbs();

} // namespace syclcache::cli
