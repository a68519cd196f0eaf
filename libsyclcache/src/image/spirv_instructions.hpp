#pragma once

#include "image/spirv.hpp"
#include "os/bytes.hpp"

#define SPV_ENABLE_UTILITY_CODE
#include <spirv/unified1/spirv.hpp11>

// Walks the instructions of a SPIR-V module. Only this layer includes it.
namespace syclcache {

using SpirvWord = std::uint32_t;

/// The header holds a magic number, the version, the generator, the bound on ids, and a zero.
inline constexpr std::size_t spirv_header_size = 5 * sizeof(SpirvWord);

inline constexpr const char* spirv_is_cut_short = "the SPIR-V module is cut short";

/// Calls `visit(opcode, operands)` for each of the instructions, for as long as it returns true.
/// Throws FormatError.
template <class Visit>
void for_each_instruction_in(std::string_view instructions, Visit visit) {
  ByteReader reader(instructions);
  while (!reader.at_end()) {
    const auto first = reader.read<SpirvWord>();
    const std::size_t words = first >> spv::WordCountShift;
    if (words == 0) {
      throw FormatError("a SPIR-V instruction has a length of zero");
    }
    const std::size_t size = (words - 1) * sizeof(SpirvWord);
    if (size > reader.remaining()) {
      throw FormatError(spirv_is_cut_short);
    }
    if (!visit(static_cast<spv::Op>(first & spv::OpCodeMask), reader.take(size))) {
      return;
    }
  }
}

/// Returns the module without its header. Throws FormatError if it is not SPIR-V.
inline std::string_view instructions_of(std::string_view spirv) {
  if (!is_spirv(spirv)) {
    throw FormatError("the data is not SPIR-V");
  }
  return spirv.substr(spirv_header_size);
}

/// Reads a literal string, and moves past its padding.
inline std::string_view take_spirv_string(ByteReader& operands) {
  const std::string_view text = c_string_at(operands);
  operands.skip((text.size() / sizeof(SpirvWord) + 1) * sizeof(SpirvWord));
  return text;
}

} // namespace syclcache
