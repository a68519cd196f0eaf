#pragma once

#include <string_view>

namespace syclcache {

/// Whether a driver may supply a symbol that a SPIR-V module imports. In doubt the answer is yes:
/// that leaves a missing symbol for the driver to report, where a wrong no would fail a good build.
bool may_be_built_in(std::string_view symbol);

} // namespace syclcache
