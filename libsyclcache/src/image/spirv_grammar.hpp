#pragma once

#include "image/cutter.hpp"
#include "image/spirv_instructions.hpp"

#include <array>

// The instructions and capabilities that the cutter knows. A module with any other is not cut.
// Only this layer includes it.
namespace syclcache {

/// The role of an instruction in a cut.
enum class SpirvRole : std::uint8_t {
  Unknown,
  /// It defines the id that is its first operand.
  Result,
  /// It defines the id that is its second operand, after the type.
  TypedResult,
  /// It is a step of a function, and defines nothing.
  Statement,
  /// It says something about the id that is its first operand, and goes when that id goes.
  Annotation,
  /// It applies a group of decorations to a list of ids, which loses those that go.
  GroupDecoration,
  /// It belongs to the module as a whole, and stays in every cut.
  Preamble,
};

SpirvRole find_role(spv::Op opcode);

/// Does as find_role(), but faster. Every run that uses parts calls it for each instruction.
inline SpirvRole role_of(spv::Op opcode) {
  // The opcodes of SPIR-V itself are below this, and those of extensions far above.
  constexpr std::size_t core_opcodes = 512;
  static const auto roles = [] {
    std::array<SpirvRole, core_opcodes> table{};
    for (std::size_t index = 0; index < table.size(); ++index) {
      table[index] = find_role(static_cast<spv::Op>(index));
    }
    return table;
  }();
  const auto index = static_cast<std::size_t>(opcode);
  return index < roles.size() ? roles[index] : find_role(opcode);
}

/// Adds what a device must have for the capability. Returns false if that is not known.
bool add_needs_of(spv::Capability capability, SpirvNeeds& needs);

} // namespace syclcache
