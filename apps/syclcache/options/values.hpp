#pragma once

#include "key/key.hpp"

#include <span>

// For Invocation::parsed(). Each throws InvalidValue.
namespace syclcache::cli {

std::uint64_t parse_count(std::string_view text);

/// The index of the text among the names.
std::size_t parse_choice(std::string_view text, std::span<const std::string> names);

/// As a target's name, it may be in either case and have '-' for '_'.
Api parse_api(std::string_view text);

} // namespace syclcache::cli
