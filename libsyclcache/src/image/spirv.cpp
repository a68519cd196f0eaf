#include "image/spirv.hpp"

#include "image/spirv_instructions.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"

#include <algorithm>
#include <set>

namespace syclcache {
namespace {

using Word = SpirvWord;

/// Calls `visit(opcode, operands)` for as long as it returns true.
template <class Visit>
void for_each_instruction(std::string_view spirv, Visit visit) {
  for_each_instruction_in(instructions_of(spirv),
                          [&visit](spv::Op opcode, std::string_view operands) {
                            return visit(opcode, ByteReader(operands));
                          });
}

/// Calls `visit(opcode, operands)` for each instruction before the first function.
template <class Visit>
void for_each_declaration(std::string_view spirv, Visit visit) {
  for_each_instruction(spirv, [&visit](spv::Op opcode, ByteReader operands) {
    if (opcode == spv::Op::OpFunction) {
      return false;
    }
    visit(opcode, operands);
    return true;
  });
}

/// Relies on the order that SPIR-V prescribes: decorations, then types, then constants.
class ConstantCollector {
public:
  void visit(spv::Op opcode, ByteReader operands) {
    using enum spv::Op;
    switch (opcode) {
    case OpDecorate:
      if (const auto target = operands.read<Word>();
          operands.read<spv::Decoration>() == spv::Decoration::SpecId) {
        decorate(target, operands.read<Word>());
      }
      break;
    case OpGroupDecorate:
      if (const auto group = spec_ids_.find(operands.read<Word>()); group != spec_ids_.end()) {
        while (!operands.at_end()) {
          decorate(operands.read<Word>(), group->second);
        }
      }
      break;
    case OpTypeInt:
    case OpTypeFloat: {
      ConstantDeclaration& type = types_[operands.read<Word>()];
      type.kind = opcode == OpTypeInt ? ScalarKind::Integer : ScalarKind::Float;
      const auto bits = operands.read<Word>();
      type.size = bits % 8 == 0 ? bits / 8 : 0;
      break;
    }
    case OpSpecConstantTrue:
    case OpSpecConstantFalse:
      declare(operands.skip(sizeof(Word)).read<Word>(),
              {ScalarKind::Bool, 1, std::string(1, opcode == OpSpecConstantTrue ? '\1' : '\0')});
      break;
    case OpSpecConstant: {
      ConstantDeclaration constant = types_[operands.read<Word>()];
      const auto result = operands.read<Word>();
      constant.default_value = operands.take(constant.size);
      declare(result, constant);
      break;
    }
    default:
      break;
    }
  }

  std::map<Word, ConstantDeclaration> finish() {
    for (const Word id : unclear_) {
      constants_.erase(id);
    }
    return std::move(constants_);
  }

private:
  void decorate(Word target, Word spec_id) {
    if (const Word earlier = spec_ids_.emplace(target, spec_id).first->second; earlier != spec_id) {
      unclear_.insert({earlier, spec_id});
    }
  }

  void declare(Word result, const ConstantDeclaration& constant) {
    const auto spec_id = spec_ids_.find(result);
    if (spec_id == spec_ids_.end()) {
      return;
    }
    ConstantDeclaration& known = constants_.emplace(spec_id->second, constant).first->second;
    if (constant.size == 0 || known.size != constant.size || known.kind != constant.kind) {
      unclear_.insert(spec_id->second);
    } else if (known.default_value != constant.default_value) {
      known.default_value.reset();
    }
  }

  /// By the id of an instruction's result.
  std::map<Word, Word> spec_ids_;
  std::map<Word, ConstantDeclaration> types_;

  /// By SpecId.
  std::map<Word, ConstantDeclaration> constants_;
  std::set<Word> unclear_;
};

// In the two lists of built-in names, spaces separate the names and a final '*' stands for any
// ending.

/// The names that are reserved for implementations, mangled or not.
constexpr std::string_view reserved =
    "__* llvm.* llvm_* spirv.* spcv.* gl_* intel_* amd_* arm_* img_* qcom_* printf memcpy memmove "
    "memset memcmp malloc free abort";

/// OpenCL C's functions, with Khronos's extensions. They are overloaded, and so always mangled.
constexpr std::string_view opencl_functions =
    "abs abs_diff acos* add_sat all any as_* asin* async_work_group_* atan* atom_* atomic_* "
    "barrier bit_reverse bitfield_* bitselect capture_event_profiling_info cbrt ceil clamp clock_* "
    "clz commit_* convert_* copysign cos cosh cospi create_user_event cross ctz degrees distance "
    "dot dot_* enqueue_* erf erfc exp exp10 exp2 expm1 fabs fast_* fdim floor fma fmax fmin fmod "
    "fract frexp get_default_queue get_enqueued_* get_fence get_global_* get_group_* get_image_* "
    "get_kernel_* get_local_* get_max_* get_num_* get_pipe_* get_sub_group_* get_work_dim hadd "
    "half_* hypot ilogb is_valid_* isequal isfinite isgreater* isinf isless* isnan isnormal "
    "isnotequal isordered isunordered ldexp length lgamma* log log10 log1p log2 logb mad mad24 "
    "mad_hi mad_sat max maxmag mem_fence min minmag mix modf mul24 mul_hi named_barrier_* nan "
    "native_* ndrange_* nextafter normalize popcount pow pown powr prefetch radians read_image* "
    "read_mem_fence read_pipe release_event remainder remquo reserve_* retain_event rhadd rint "
    "rootn rotate round rsqrt select set_user_event_status shuffle shuffle2 sign signbit sin "
    "sincos sinh sinpi smoothstep sqrt step sub_group_* sub_sat tan tanh tanpi tgamma to_global "
    "to_local to_private trunc upsample vload* vstore* wait_group_events work_group_* "
    "write_image* write_mem_fence write_pipe";

bool is_listed(std::string_view name, std::string_view list) {
  const std::vector<std::string> patterns = split(list, " ");
  return std::any_of(patterns.begin(), patterns.end(), [name](std::string_view pattern) {
    return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                  : name == pattern;
  });
}

/// Returns "sin" for "3sinf", or an empty string if the text does not start with a length and a
/// name.
std::string_view first_identifier(std::string_view mangled) {
  const std::size_t digits = std::min(mangled.find_first_not_of("0123456789"), mangled.size());
  return mangled.substr(digits, parse_unsigned(mangled.substr(0, digits)).value_or(0));
}

} // namespace

bool is_spirv(std::string_view bytes) {
  return bytes.size() >= spirv_header_size && ByteReader(bytes).read<Word>() == spv::MagicNumber;
}

std::vector<std::string> spirv_kernel_names(std::string_view spirv) {
  std::vector<std::string> names;
  for_each_declaration(spirv, [&names](spv::Op opcode, ByteReader operands) {
    if (opcode == spv::Op::OpEntryPoint &&
        operands.read<spv::ExecutionModel>() == spv::ExecutionModel::Kernel) {
      names.emplace_back(c_string_at(operands.skip(sizeof(Word))));
    }
  });
  return names;
}

std::map<std::uint32_t, ConstantDeclaration> spirv_constants(std::string_view spirv) {
  ConstantCollector collector;
  for_each_declaration(
      spirv, [&](spv::Op opcode, ByteReader operands) { collector.visit(opcode, operands); });
  return collector.finish();
}

Constants canonical_constants(std::string_view spirv, Constants given) {
  if (given.empty()) {
    return given;
  }
  std::map<std::uint32_t, ConstantDeclaration> declared;
  try {
    declared = spirv_constants(spirv);
  } catch (const FormatError&) {
    return given;
  }
  for (const auto& [id, constant] : declared) {
    const auto value = given.find(id);
    if (value == given.end() || value->second.size() != constant.size) {
      continue;
    }
    if (constant.kind == ScalarKind::Bool && value->second[0] != '\0') {
      value->second[0] = '\1';
    }
    if (value->second == constant.default_value) {
      given.erase(value);
    }
  }
  return given;
}

Linkage spirv_linkage(std::string_view spirv) {
  Linkage linkage;
  std::vector<std::pair<Word, std::string_view>> imports;
  std::set<Word> built_ins;
  for_each_declaration(spirv, [&](spv::Op opcode, ByteReader operands) {
    if (opcode != spv::Op::OpDecorate) {
      return;
    }
    const auto target = operands.read<Word>();
    const auto decoration = operands.read<spv::Decoration>();
    if (decoration == spv::Decoration::BuiltIn) {
      built_ins.insert(target);
    } else if (decoration == spv::Decoration::LinkageAttributes) {
      const std::string_view name = take_spirv_string(operands);
      if (const auto type = operands.read<spv::LinkageType>(); type == spv::LinkageType::Import) {
        imports.emplace_back(target, name);
      } else if (type == spv::LinkageType::Export) {
        linkage.exports.emplace_back(name);
      }
    }
  });
  for (const auto& [target, name] : imports) {
    if (!built_ins.contains(target)) {
      linkage.imports.emplace_back(name);
    }
  }
  return linkage;
}

void check_spirv_lengths(std::string_view spirv) {
  bool in_function = false;
  for_each_instruction(spirv, [&in_function](spv::Op opcode, ByteReader) {
    in_function =
        opcode == spv::Op::OpFunction || (in_function && opcode != spv::Op::OpFunctionEnd);
    return true;
  });
  if (in_function) {
    throw FormatError(spirv_is_cut_short);
  }
}

std::vector<std::pair<std::uint32_t, std::uint32_t>>
spirv_composite_constants(std::string_view spirv) {
  using Range = std::pair<Word, Word>;
  std::map<Word, Range> by_result;
  std::vector<Range> composites;
  for_each_declaration(spirv, [&](spv::Op opcode, ByteReader operands) {
    if (opcode == spv::Op::OpDecorate) {
      if (const auto target = operands.read<Word>();
          operands.read<spv::Decoration>() == spv::Decoration::SpecId) {
        const auto id = operands.read<Word>();
        by_result[target] = {id, id};
      }
    } else if (opcode == spv::Op::OpSpecConstantComposite) {
      const auto result = operands.skip(sizeof(Word)).read<Word>();
      Range range{UINT32_MAX, 0};
      while (!operands.at_end()) {
        if (const auto member = by_result.find(operands.read<Word>()); member != by_result.end()) {
          range = {std::min(range.first, member->second.first),
                   std::max(range.second, member->second.second)};
        }
      }
      if (range.first <= range.second) {
        by_result[result] = composites.emplace_back(range);
      }
    }
  });
  return composites;
}

std::string_view whole_spirv_instructions(std::string_view start) {
  if (!is_spirv(start)) {
    throw FormatError("the data is not SPIR-V");
  }
  std::size_t end = spirv_header_size;
  while (start.size() - end >= sizeof(Word)) {
    const auto first = ByteReader(start.substr(end)).read<Word>();
    const std::size_t size = (first >> spv::WordCountShift) * sizeof(Word);
    // No instruction starts as a module does.
    if (first == spv::MagicNumber || size == 0 || size > start.size() - end) {
      break;
    }
    end += size;
  }
  return start.substr(0, end);
}

std::vector<std::string_view> split_spirv_modules(std::string_view modules) {
  std::vector<std::string_view> parts;
  do {
    parts.push_back(whole_spirv_instructions(modules));
    modules.remove_prefix(parts.back().size());
  } while (is_spirv(modules));
  if (!modules.empty()) {
    throw FormatError("a SPIR-V instruction is cut short or has a length of zero");
  }
  return parts;
}

bool may_be_built_in(std::string_view symbol) {
  if (symbol.starts_with("_ZN")) {
    // A member of a class or a namespace; `const` and the like come before the outermost name.
    const std::size_t start = std::min(symbol.find_first_not_of("rVKRO", 3), symbol.size());
    const std::string_view scope = first_identifier(symbol.substr(start));
    return scope.empty() || is_listed(scope, "__* cl sycl");
  }
  if (symbol.starts_with("_Z")) {
    const std::string_view name = first_identifier(symbol.substr(2));
    return name.empty() || is_listed(name, reserved) || is_listed(name, opencl_functions);
  }
  return symbol.empty() || is_listed(symbol, reserved);
}

} // namespace syclcache
