#include "image/cutter.hpp"
#include "image/spirv_grammar.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <memory>
#include <unordered_map>
#include <unordered_set>

// The cutter's pass over a whole module. It checks everything that SpirvCutter::cut() relies on.
namespace syclcache {

class SpirvCutter::Surveyor {
public:
  explicit Surveyor(SpirvCutter& cutter) : cutter_(cutter), survey_(cutter.survey_) {}

  /// Throws FormatError.
  void run() {
    const std::string_view instructions = instructions_of(cutter_.spirv_);
    cutter_.bound_ = ByteReader(cutter_.spirv_).skip(3 * sizeof(SpirvWord)).read<SpirvWord>();
    // A cut has tables by id. Compilers leave few ids unused, and each used one takes 8 bytes
    // or more.
    if (cutter_.bound_ > instructions.size() / 2) {
      throw FormatError("its ids are out of proportion to its size");
    }
    cutter_.declarations_ = instructions;
    for_each_instruction_in(instructions, [this](spv::Op opcode, std::string_view operands) {
      visit(opcode, operands);
      return survey_.obstacle.empty();
    });
    if (survey_.obstacle.empty()) {
      finish();
    }
  }

private:
  struct Symbol {
    std::string_view name;
    spv::LinkageType type;
  };

  void visit(spv::Op opcode, std::string_view operands) {
    const SpirvRole role = role_of(opcode);
    if (role == SpirvRole::Result || role == SpirvRole::TypedResult) {
      take_id(ByteReader(operands).skip(role == SpirvRole::Result ? 0 : sizeof(SpirvWord)));
    }
    if (role == SpirvRole::Unknown && opcode != spv::Op::OpEntryPoint) {
      note_unknown(opcode);
    } else if (opcode == spv::Op::OpFunction || !cutter_.functions_.empty()) {
      visit_code(opcode, role, operands);
    } else {
      visit_declaration(opcode, role, ByteReader(operands));
    }
  }

  [[gnu::cold]] void note_unknown(spv::Op opcode) {
    survey_.obstacle = opcode == spv::Op::OpLine || opcode == spv::Op::OpNoLine
                           ? debugging
                           : concat("it holds an instruction that syclcache does not know, number ",
                                    static_cast<SpirvWord>(opcode));
  }

  SpirvWord take_id(ByteReader operands) const {
    const auto id = operands.read<SpirvWord>();
    if (id >= cutter_.bound_) {
      throw FormatError("an id is out of bounds");
    }
    return id;
  }

  void visit_code(spv::Op opcode, SpirvRole role, std::string_view operands) {
    const bool is_code =
        role == SpirvRole::Result || role == SpirvRole::TypedResult || role == SpirvRole::Statement;
    if (!is_code || (opcode == spv::Op::OpFunction) == (function_start_ != nullptr)) {
      throw FormatError("an instruction is out of place");
    }
    if (opcode == spv::Op::OpFunction) {
      start_function(operands);
    } else if (opcode == spv::Op::OpFunctionCall) {
      cutter_.functions_.back().callees.push_back(
          ByteReader(operands).skip(2 * sizeof(SpirvWord)).read<SpirvWord>());
    } else if (opcode == spv::Op::OpFunctionEnd) {
      cutter_.functions_.back().instructions = {function_start_, std::to_address(operands.end())};
      function_start_ = nullptr;
    }
  }

  [[gnu::noinline]] void start_function(std::string_view operands) {
    function_start_ = operands.data() - sizeof(SpirvWord);
    if (cutter_.functions_.empty()) {
      survey_.code_size = cutter_.declarations_.size();
      cutter_.declarations_ =
          cutter_.declarations_.substr(0, function_start_ - cutter_.declarations_.data());
      survey_.code_size -= cutter_.declarations_.size();
    }
    const SpirvWord id = take_id(ByteReader(operands).skip(sizeof(SpirvWord)));
    cutter_.positions_.emplace_back(id, cutter_.functions_.size());
    cutter_.functions_.emplace_back();
    if (const auto found = symbols_.find(id); found != symbols_.end()) {
      const auto& [name, type] = found->second;
      if (type == spv::LinkageType::Import) {
        survey_.imports.push_back(name);
      } else if (type == spv::LinkageType::Export && !kernel_names_.contains(name)) {
        survey_.exports.push_back(name);
      }
    }
  }

  [[gnu::noinline]] void visit_declaration(spv::Op opcode, SpirvRole role, ByteReader operands) {
    using enum spv::Op;
    if (role == SpirvRole::Statement) {
      throw FormatError("an instruction is out of place");
    }
    const SpirvWord target = role == SpirvRole::Annotation ? take_id(operands) : 0;
    switch (opcode) {
    case OpCapability:
      visit_capability(operands.read<spv::Capability>());
      break;
    case OpExtInstImport:
      if (const std::string_view set = c_string_at(operands.skip(sizeof(SpirvWord)));
          set.find("ebug") != std::string_view::npos) {
        survey_.obstacle = debugging;
      } else if (set != "OpenCL.std") {
        survey_.obstacle = concat("it uses the instruction set ", printable(set));
      }
      break;
    case OpEntryPoint:
      visit_entry_point(operands);
      break;
    case OpExecutionMode:
      visit_execution_mode(operands.skip(sizeof(SpirvWord)));
      break;
    case OpDecorate:
      visit_decoration(target, operands.skip(sizeof(SpirvWord)));
      break;
    case OpGroupDecorate:
      visit_group_decoration(operands);
      break;
    case OpVariable:
      visit_variable(operands.skip(sizeof(SpirvWord)));
      break;
    default:
      break;
    }
  }

  void visit_capability(spv::Capability capability) {
    if (capability == spv::Capability::FunctionPointersINTEL ||
        capability == spv::Capability::IndirectReferencesINTEL) {
      survey_.obstacle = "it uses function pointers";
    } else if (capability == spv::Capability::VectorComputeINTEL) {
      survey_.obstacle = "it holds ESIMD kernels";
    } else if (!add_needs_of(capability, survey_.needs)) {
      unknown_capability_ = capability;
    }
  }

  void visit_entry_point(ByteReader operands) {
    const bool is_kernel = operands.read<spv::ExecutionModel>() == spv::ExecutionModel::Kernel;
    cutter_.kernel_ids_.push_back(take_id(operands));
    const std::string_view name = take_spirv_string(operands.skip(sizeof(SpirvWord)));
    survey_.kernels.push_back(name);
    if (!is_kernel || !kernel_names_.insert(name).second) {
      throw FormatError("an entry point is not a kernel with a name of its own");
    }
  }

  void visit_execution_mode(ByteReader operands) {
    const auto mode = operands.read<spv::ExecutionMode>();
    if (mode == spv::ExecutionMode::SubgroupSize) {
      survey_.needs.sub_group_sizes.push_back(operands.read<SpirvWord>());
    } else if (mode == spv::ExecutionMode::Initializer || mode == spv::ExecutionMode::Finalizer) {
      survey_.obstacle = "it has a kernel that runs when the program is loaded or released";
    }
  }

  void visit_decoration(SpirvWord target, ByteReader operands) {
    switch (operands.read<spv::Decoration>()) {
    case spv::Decoration::Constant:
      constant_variables_.insert(target);
      break;
    case spv::Decoration::BuiltIn:
      built_in_variables_.insert(target);
      break;
    case spv::Decoration::SpecId:
      survey_.has_specialization_constants = true;
      break;
    case spv::Decoration::LinkageAttributes: {
      const std::string_view name = take_spirv_string(operands);
      symbols_[target] = {name, operands.read<spv::LinkageType>()};
      break;
    }
    default:
      break;
    }
  }

  void visit_group_decoration(ByteReader operands) {
    const SpirvWord group = take_id(operands);
    if (symbols_.contains(group) || built_in_variables_.contains(group)) {
      survey_.obstacle = "it names its symbols in groups";
    }
    for (operands.skip(sizeof(SpirvWord)); !operands.at_end(); operands.skip(sizeof(SpirvWord))) {
      if (const SpirvWord target = take_id(operands); constant_variables_.contains(group)) {
        constant_variables_.insert(target);
      }
    }
  }

  /// Each cut gets its own copy of a variable. That is harmless if nothing writes to it, or if it
  /// lives only as long as one work-group.
  void visit_variable(ByteReader operands) {
    using enum spv::StorageClass;
    const auto id = operands.read<SpirvWord>();
    const auto storage = operands.read<spv::StorageClass>();
    if (built_in_variables_.contains(id)) {
      return;
    }
    survey_.has_variables = true;
    const auto symbol = symbols_.find(id);
    const std::string_view name = symbol != symbols_.end() ? symbol->second.name : "";
    if (storage != UniformConstant && storage != Workgroup && !constant_variables_.contains(id)) {
      survey_.obstacle = concat("its kernels share a variable that can be written",
                                name.empty() ? "" : ", ", printable(name));
    } else if (symbol != symbols_.end() && symbol->second.type == spv::LinkageType::Import) {
      survey_.imports.push_back(name);
    }
  }

  void finish() {
    if (function_start_ != nullptr) {
      throw FormatError(spirv_is_cut_short);
    }
    auto& positions = cutter_.positions_;
    std::ranges::sort(positions);
    const auto id_of = [](const auto& position) { return position.first; };
    const auto is_function = [&](SpirvWord id) {
      return std::ranges::binary_search(positions, id, {}, id_of);
    };
    const auto calls_functions = [&](const Function& function) {
      return std::ranges::all_of(function.callees, is_function);
    };
    if (std::ranges::adjacent_find(positions, {}, id_of) != positions.end() ||
        !std::ranges::all_of(cutter_.kernel_ids_, is_function) ||
        !std::ranges::all_of(cutter_.functions_, calls_functions)) {
      throw FormatError("a function is missing, or is defined twice");
    }
    std::vector<std::uint32_t> ids = cutter_.kernel_ids_;
    std::ranges::sort(ids);
    if (std::ranges::adjacent_find(ids) != ids.end()) {
      survey_.obstacle = "two of its kernels are one function";
    }
    // This comes last, since the use of the capability often gives a clearer reason.
    if (unknown_capability_) {
      survey_.obstacle =
          concat("it needs SPIR-V capability ", static_cast<SpirvWord>(*unknown_capability_),
                 ", which the device may lack");
    }
  }

  static constexpr const char* debugging = "it was compiled for debugging";

  SpirvCutter& cutter_;
  SpirvSurvey& survey_;
  std::unordered_set<std::string_view> kernel_names_;
  std::unordered_set<SpirvWord> constant_variables_;
  std::unordered_set<SpirvWord> built_in_variables_;
  std::unordered_map<SpirvWord, Symbol> symbols_;
  std::optional<spv::Capability> unknown_capability_;
  /// The start of the function that is being read, or null between functions.
  const char* function_start_ = nullptr;
};

SpirvCutter::SpirvCutter(std::string_view spirv) : spirv_(spirv) {
  try {
    Surveyor(*this).run();
  } catch (const FormatError& error) {
    survey_.obstacle = concat("it cannot be read: ", error.what());
  }
}

} // namespace syclcache
