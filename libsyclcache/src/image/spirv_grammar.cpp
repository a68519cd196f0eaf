#include "image/spirv_grammar.hpp"

namespace syclcache {
namespace {

// The numbers below are from Khronos's registry, and are newer than the oldest headers that the
// project builds with.
constexpr SpirvWord convert_float_to_bfloat16 = 6116;
constexpr SpirvWord convert_bfloat16_to_float = 6117;
constexpr SpirvWord bfloat16_conversion = 6115;
constexpr SpirvWord float_controls_2 = 6029;
constexpr SpirvWord float_max_error = 6169;
constexpr SpirvWord cache_controls = 6441;

} // namespace

SpirvRole find_role(spv::Op opcode) {
  using enum spv::Op;
  switch (opcode) {
  case OpCapability:
  case OpExtension:
  case OpExtInstImport:
  case OpMemoryModel:
  case OpSource:
  case OpSourceContinued:
  case OpSourceExtension:
  case OpModuleProcessed:
  case OpTypeForwardPointer:
  // Nothing refers to the strings from which drivers read the types of a kernel's arguments.
  case OpString:
    return SpirvRole::Preamble;
  case OpExecutionMode:
  case OpExecutionModeId:
  case OpName:
  case OpMemberName:
  case OpDecorate:
  case OpDecorateId:
  case OpDecorateString:
  case OpMemberDecorate:
  case OpMemberDecorateString:
    return SpirvRole::Annotation;
  case OpNop:
  case OpFunctionEnd:
  case OpStore:
  case OpCopyMemory:
  case OpCopyMemorySized:
  case OpImageWrite:
  case OpControlBarrier:
  case OpControlBarrierArriveINTEL:
  case OpControlBarrierWaitINTEL:
  case OpMemoryBarrier:
  case OpAtomicStore:
  case OpAtomicFlagClear:
  case OpLoopMerge:
  case OpLoopControlINTEL:
  case OpSelectionMerge:
  case OpBranch:
  case OpBranchConditional:
  case OpSwitch:
  case OpReturn:
  case OpReturnValue:
  case OpUnreachable:
  case OpLifetimeStart:
  case OpLifetimeStop:
  case OpRestoreMemoryINTEL:
  case OpGroupWaitEvents:
  case OpAssumeTrueKHR:
  case OpSubgroupBlockWriteINTEL:
    return SpirvRole::Statement;
  case OpGroupDecorate:
    return SpirvRole::GroupDecoration;
  default:
    break;
  }
  if (const auto number = static_cast<SpirvWord>(opcode);
      number == convert_float_to_bfloat16 || number == convert_bfloat16_to_float) {
    return SpirvRole::TypedResult;
  }
  bool has_result = false;
  bool has_type = false;
  spv::HasResultAndType(opcode, &has_result, &has_type);
  if (!has_result) {
    return SpirvRole::Unknown;
  }
  return has_type ? SpirvRole::TypedResult : SpirvRole::Result;
}

bool add_needs_of(spv::Capability capability, SpirvNeeds& needs) {
  using enum spv::Capability;
  switch (capability) {
  // Intel's drivers have these on every device. None of them lets an instruction other than
  // OpFunctionCall name a function.
  case Addresses:
  case Linkage:
  case Kernel:
  case Vector16:
  case Float16Buffer:
  case Int8:
  case Int16:
  case Int64:
  case GenericPointer:
  case Groups:
  case SubgroupDispatch:
  case GroupNonUniform:
  case GroupNonUniformVote:
  case GroupNonUniformArithmetic:
  case GroupNonUniformBallot:
  case GroupNonUniformShuffle:
  case GroupNonUniformShuffleRelative:
  case GroupNonUniformClustered:
  case GroupUniformArithmeticKHR:
  case SubgroupShuffleINTEL:
  case SubgroupBufferBlockIOINTEL:
  case AtomicFloat32AddEXT:
  case AtomicFloat32MinMaxEXT:
  case BitInstructions:
  case DotProduct:
  case DotProductInput4x8Bit:
  case DotProductInput4x8BitPacked:
  case ArbitraryPrecisionIntegersINTEL:
  case VariableLengthArrayINTEL:
  case SplitBarrierINTEL:
  // These only give hints to the optimiser.
  case ExpectAssumeKHR:
  case MemoryAccessAliasingINTEL:
  case FPFastMathModeINTEL:
  case UnstructuredLoopControlsINTEL:
  case OptNoneINTEL:
  case KernelAttributesINTEL:
  case FPGALoopControlsINTEL:
  case FPGAMemoryAttributesINTEL:
  case FPGABufferLocationINTEL:
  case RuntimeAlignedAttributeINTEL:
    return true;
  case Float16:
    return needs.fp16 = true;
  case Float64:
  case AtomicFloat64AddEXT:
  case AtomicFloat64MinMaxEXT:
    return needs.fp64 = true;
  case Int64Atomics:
    return needs.atomic64 = true;
  case ImageBasic:
  case ImageReadWrite:
  case LiteralSampler:
  case Sampled1D:
  case Image1D:
    return needs.images = true;
  default:
    break;
  }
  const auto number = static_cast<SpirvWord>(capability);
  needs.native_bfloat16 |= number == bfloat16_conversion;
  return number == bfloat16_conversion || number == float_controls_2 || number == float_max_error ||
         number == cache_controls;
}

} // namespace syclcache
