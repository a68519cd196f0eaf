#pragma once

#include "cli/verb.hpp"

#include <span>

namespace syclcache::cli {

/// Fills in the options. Whatever is not one of them, or a value of one, becomes an operand. Throws
/// InvalidValue.
Invocation parse_options(std::span<const Option> options, std::span<const std::string> arguments);

} // namespace syclcache::cli
