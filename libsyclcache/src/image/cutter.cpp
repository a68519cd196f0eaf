#include "image/cutter.hpp"

#include "image/spirv_grammar.hpp"

#include <algorithm>

// A cut keeps the functions that its kernels call, and the declarations that those use. Calls are
// followed exactly. For declarations, the cutter does not need to know which operands are ids: it
// takes every word for one, and so at worst keeps a type or a constant too many.
namespace syclcache {
namespace {

struct Instruction {
  spv::Op opcode;
  SpirvRole role;
  std::string_view operands;

  std::string_view bytes() const {
    return {operands.data() - sizeof(SpirvWord), operands.size() + sizeof(SpirvWord)};
  }

  bool has_result() const { return role == SpirvRole::Result || role == SpirvRole::TypedResult; }

  /// Returns the id that the instruction defines, annotates, or makes an entry point.
  SpirvWord subject() const {
    const bool is_second = role == SpirvRole::TypedResult || opcode == spv::Op::OpEntryPoint;
    return ByteReader(operands).skip(is_second ? sizeof(SpirvWord) : 0).read<SpirvWord>();
  }
};

template <class Visit>
void for_each_of(std::string_view instructions, Visit visit) {
  for_each_instruction_in(instructions, [&visit](spv::Op opcode, std::string_view operands) {
    visit(Instruction{opcode, role_of(opcode), operands});
    return true;
  });
}

/// Decides which of a module's instructions a cut keeps.
class Survivors {
public:
  Survivors(std::span<const Instruction> declarations, std::uint32_t bound)
      : declarations_(declarations), declaration_of_(bound), is_kept_(bound), is_kernel_(bound) {
    for (const Instruction& instruction : declarations) {
      if (instruction.has_result()) {
        declaration_of_[instruction.subject()] = &instruction;
      }
    }
  }

  void add_kernel(SpirvWord id) { is_kernel_[id] = true; }

  void add_function(std::string_view instructions) {
    for_each_of(instructions, [this](const Instruction& instruction) {
      if (instruction.has_result()) {
        is_kept_[instruction.subject()] = true;
      }
      keep_declarations_in(instruction.operands);
    });
  }

  /// Adds the declarations that the rest needs. It must come after the kernels and the functions.
  void add_declarations() {
    for (const Instruction& instruction : declarations_) {
      keep_declarations_in(needs_of(instruction));
    }
    while (!unread_.empty()) {
      const Instruction* declaration = unread_.back();
      unread_.pop_back();
      keep_declarations_in(declaration->operands);
    }
  }

  /// Appends what is left of a declaration.
  void write(const Instruction& instruction, std::string& part) const {
    if (instruction.role != SpirvRole::GroupDecoration) {
      part += keeps(instruction) ? instruction.bytes() : "";
      return;
    }
    ByteReader reader(instruction.operands);
    std::string operands(reader.take(sizeof(SpirvWord)));
    while (!reader.at_end()) {
      if (const auto target = reader.read<SpirvWord>(); is_kept_[target]) {
        operands += bytes_of(target);
      }
    }
    if (const auto count = static_cast<SpirvWord>(operands.size() / sizeof(SpirvWord)); count > 1) {
      part += bytes_of(((count + 1) << spv::WordCountShift) |
                       static_cast<SpirvWord>(instruction.opcode));
      part += operands;
    }
  }

private:
  bool keeps(const Instruction& instruction) const {
    if (instruction.role == SpirvRole::Preamble) {
      return true;
    }
    const bool is_about_kernel = instruction.opcode == spv::Op::OpEntryPoint ||
                                 instruction.opcode == spv::Op::OpExecutionMode ||
                                 instruction.opcode == spv::Op::OpExecutionModeId;
    return (is_about_kernel ? is_kernel_ : is_kept_)[instruction.subject()];
  }

  /// Returns the operands of a declaration that must stay although no function may name them.
  std::string_view needs_of(const Instruction& instruction) const {
    ByteReader operands(instruction.operands);
    switch (instruction.opcode) {
    case spv::Op::OpEntryPoint:
      take_spirv_string(operands.skip(2 * sizeof(SpirvWord)));
      return keeps(instruction) ? operands.take(operands.remaining()) : "";
    case spv::Op::OpDecorateId:
    case spv::Op::OpExecutionModeId:
      // It is not yet known which declarations stay, so the decorations of all of them count.
      return keeps(instruction) || declaration_of_[instruction.subject()] != nullptr
                 ? instruction.operands.substr(sizeof(SpirvWord))
                 : "";
    case spv::Op::OpDecorationGroup:
    case spv::Op::OpTypeForwardPointer:
    // A driver refuses a value for a specialization constant that the module lacks.
    case spv::Op::OpSpecConstant:
    case spv::Op::OpSpecConstantTrue:
    case spv::Op::OpSpecConstantFalse:
      return instruction.operands;
    default:
      return {};
    }
  }

  void keep_declarations_in(std::string_view operands) {
    for (ByteReader reader(operands); !reader.at_end();) {
      const auto id = reader.read<SpirvWord>();
      if (id < is_kept_.size() && declaration_of_[id] != nullptr && !is_kept_[id]) {
        is_kept_[id] = true;
        unread_.push_back(declaration_of_[id]);
      }
    }
  }

  std::span<const Instruction> declarations_;
  /// These three tables are indexed by id.
  std::vector<const Instruction*> declaration_of_;
  std::vector<bool> is_kept_;
  std::vector<bool> is_kernel_;
  /// The declarations that are kept, and whose operands have yet to be followed.
  std::vector<const Instruction*> unread_;
};

} // namespace

std::vector<std::size_t> SpirvCutter::reached_by(std::span<const std::size_t> kernels) const {
  std::vector<std::size_t> reached;
  std::vector<bool> is_reached(functions_.size());
  const auto reach = [&](std::uint32_t id) {
    const std::size_t position =
        std::ranges::lower_bound(positions_, std::pair(id, std::size_t{0}))->second;
    if (!is_reached[position]) {
      is_reached[position] = true;
      reached.push_back(position);
    }
  };
  for (const std::size_t kernel : kernels) {
    reach(kernel_ids_.at(kernel));
  }
  // The list grows while it is read.
  for (std::size_t done = 0; done < reached.size();) {
    std::ranges::for_each(functions_[reached[done++]].callees, reach);
  }
  std::ranges::sort(reached);
  return reached;
}

std::size_t SpirvCutter::code_size_of(std::span<const std::size_t> kernels) const {
  std::size_t size = 0;
  for (const std::size_t position : reached_by(kernels)) {
    size += functions_[position].instructions.size();
  }
  return size;
}

std::string SpirvCutter::cut(std::span<const std::size_t> kernels) const {
  const std::vector<std::size_t> functions = reached_by(kernels);
  std::vector<Instruction> declarations;
  for_each_of(declarations_, [&](const Instruction& next) { declarations.push_back(next); });

  Survivors survivors(declarations, bound_);
  for (const std::size_t kernel : kernels) {
    survivors.add_kernel(kernel_ids_[kernel]);
  }
  for (const std::size_t position : functions) {
    survivors.add_function(functions_[position].instructions);
  }
  survivors.add_declarations();

  std::string part(spirv_.substr(0, spirv_header_size));
  for (const Instruction& instruction : declarations) {
    survivors.write(instruction, part);
  }
  for (const std::size_t position : functions) {
    part += functions_[position].instructions;
  }
  return part;
}

} // namespace syclcache
