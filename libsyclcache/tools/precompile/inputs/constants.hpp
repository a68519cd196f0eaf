#pragma once

#include "image/spirv.hpp"

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

// Specialization constants as a user writes them. What is not acceptable is an InvalidValue.
namespace syclcache {

/// Values as text, by id: what they mean depends on each module's declaration.
using ConstantTexts = std::map<std::uint32_t, std::string>;

/// From words of the form ID=VALUE.
ConstantTexts parse_constant_assignments(std::span<const std::string> assignments);

/// The bytes that a program would pass. A bool is true, false, 1 or 0. A number is decimal, or its
/// bits in hexadecimal after "0x".
std::string encode_constant(std::string_view text, const ConstantDeclaration& declaration);

} // namespace syclcache
