#include "precompile/inputs/constants.hpp"

#include "config/units.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"

#include <bit>
#include <charconv>

namespace syclcache {
namespace {

using Bits = std::optional<std::uint64_t>;

std::uint64_t all_ones(std::size_t size) {
  return UINT64_MAX >> (64 - 8 * size);
}

Bits bool_bits(std::string_view text) {
  if (text == "true" || text == "1") {
    return 1;
  }
  return text == "false" || text == "0" ? Bits(0) : std::nullopt;
}

/// SPIR-V for kernels does not say whether an integer is signed, so both ranges are accepted.
Bits integer_bits(std::string_view text, std::size_t size) {
  if (!text.starts_with('-')) {
    return parse_unsigned(text);
  }
  const Bits magnitude = parse_unsigned(text.substr(1));
  if (!magnitude || *magnitude > all_ones(size) / 2 + 1) {
    return std::nullopt;
  }
  return (0 - *magnitude) & all_ones(size);
}

template <class Float, class Unsigned>
Bits float_bits(std::string_view text) {
  Float value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool whole = error == std::errc() && end == text.data() + text.size();
  return whole ? Bits(std::bit_cast<Unsigned>(value)) : std::nullopt;
}

Bits bits_of(std::string_view text, const ConstantDeclaration& declaration) {
  if (declaration.kind == ScalarKind::Bool) {
    return bool_bits(text);
  }
  if (text.starts_with("0x")) {
    return parse_unsigned(text.substr(2), 16);
  }
  if (declaration.kind == ScalarKind::Integer) {
    return integer_bits(text, declaration.size);
  }
  if (declaration.size == sizeof(float)) {
    return float_bits<float, std::uint32_t>(text);
  }
  return declaration.size == sizeof(double) ? float_bits<double, std::uint64_t>(text)
                                            : std::nullopt;
}

std::string what_is_accepted(const ConstantDeclaration& declaration) {
  if (declaration.kind == ScalarKind::Bool) {
    return "a bool. Write true or false.";
  }
  const bool integer = declaration.kind == ScalarKind::Integer;
  const bool has_decimal_form = integer || declaration.size >= sizeof(float);
  return concat(integer ? "an integer" : "a floating-point number", " of ", 8 * declaration.size,
                " bits. Write ", has_decimal_form ? "a decimal number that fits, or " : "",
                "its bits in hexadecimal after 0x.");
}

} // namespace

ConstantTexts parse_constant_assignments(std::span<const std::string> assignments) {
  ConstantTexts texts;
  for (const std::string& assignment : assignments) {
    const std::size_t equals = assignment.find('=');
    const auto id = parse_unsigned(assignment.substr(0, equals));
    if (equals == std::string::npos || !id || *id > UINT32_MAX) {
      throw InvalidValue(concat("'", assignment, "' does not set a specialization constant. ",
                                "Write ID=VALUE, as in 3=64."));
    }
    if (!texts.emplace(static_cast<std::uint32_t>(*id), assignment.substr(equals + 1)).second) {
      throw InvalidValue(concat("specialization constant ", *id, " is set twice. ",
                                "Precompile once for each value."));
    }
  }
  return texts;
}

std::string encode_constant(std::string_view text, const ConstantDeclaration& declaration) {
  if (declaration.size > sizeof(std::uint64_t)) {
    throw InvalidValue("a constant of over 64 bits cannot be set.");
  }
  const Bits bits = bits_of(text, declaration);
  if (!bits || *bits > all_ones(declaration.size)) {
    throw InvalidValue(concat("'", text, "' is not ", what_is_accepted(declaration)));
  }
  return std::string(bytes_of(*bits).substr(0, declaration.size));
}

} // namespace syclcache
