#include "precompile/constant_defaults.hpp"

#include "image/spirv.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"

#include <span>

#include <spirv/unified1/spirv.hpp11>

namespace syclcache {
namespace {

/// `instruction` is an OpSpecConstant, or one of its two forms for bool.
void write_default(std::span<char> instruction, spv::Op opcode, std::string_view value) {
  constexpr std::size_t value_offset = 3 * sizeof(std::uint32_t);
  if (opcode != spv::Op::OpSpecConstant) {
    const bool is_true = value.find_first_not_of('\0') != std::string_view::npos;
    const auto changed = static_cast<std::uint16_t>(is_true ? spv::Op::OpSpecConstantTrue
                                                            : spv::Op::OpSpecConstantFalse);
    bytes_of(changed).copy(instruction.data(), sizeof changed);
  } else if (instruction.size() >= value_offset + value.size()) {
    value.copy(instruction.data() + value_offset, value.size());
  }
}

} // namespace

std::string spirv_with_constants(const BuildRequest& input) {
  using enum spv::Op;
  constexpr std::size_t header_size = 5 * sizeof(std::uint32_t);
  std::string spirv(input.image->bytes());
  if (input.constants.empty()) {
    return spirv;
  }
  check_spirv_lengths(spirv);
  // By the id of an instruction's result.
  std::map<std::uint32_t, std::string_view> values;
  for (std::size_t start = header_size, size = 0; start < spirv.size(); start += size) {
    ByteReader reader(std::string_view(spirv).substr(start));
    const auto opcode = static_cast<spv::Op>(reader.read<std::uint16_t>());
    size = reader.read<std::uint16_t>() * sizeof(std::uint32_t);
    if (opcode == OpDecorate) {
      const auto result = reader.read<std::uint32_t>();
      if (reader.read<spv::Decoration>() == spv::Decoration::SpecId) {
        if (const auto value = input.constants.find(reader.read<std::uint32_t>());
            value != input.constants.end()) {
          values[result] = value->second;
        }
      }
    } else if (opcode == OpSpecConstant || opcode == OpSpecConstantTrue ||
               opcode == OpSpecConstantFalse) {
      const auto value = values.find(reader.skip(sizeof(std::uint32_t)).read<std::uint32_t>());
      if (value != values.end()) {
        write_default({spirv.data() + start, size}, opcode, value->second);
      }
    }
  }
  // Only those that now equal their default are dropped from the canonical form.
  if (const Constants left = canonical_constants(spirv, input.constants); !left.empty()) {
    throw FormatError(concat("specialization constant ", left.begin()->first,
                             " does not fit any that the SPIR-V declares"));
  }
  return spirv;
}

} // namespace syclcache
