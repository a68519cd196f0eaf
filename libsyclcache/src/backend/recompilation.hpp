#pragma once

#include <string>
#include <string_view>
#include <vector>

// Given a binary that it dislikes, Intel's GPU driver compiles the SPIR-V inside it and reports
// success. That is no hit, and a warning in the build log is the one sign of it.
namespace syclcache {

/// The tokens of a build's options, without the one that hides the warning.
std::vector<std::string> tokens_for_loading(std::string_view options);

/// Takes the log that loading a binary left.
bool was_recompiled(std::string_view build_log);

} // namespace syclcache
