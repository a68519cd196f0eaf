#include "worker/empty_kernel.hpp"

#include <cstdint>
#include <vector>

#include <spirv/unified1/spirv.hpp>

namespace syclcache {

std::string empty_kernel_in_spirv() {
  enum Id : std::uint32_t { Void = 1, Signature, Kernel, Body, Bound };
  constexpr std::uint32_t version_1_0 = 0x10000;
  std::vector<std::uint32_t> words = {spv::MagicNumber, version_1_0, 0, Bound, 0};
  const auto add = [&words](spv::Op operation, std::initializer_list<std::uint32_t> operands) {
    words.push_back(static_cast<std::uint32_t>(operands.size() + 1) << spv::WordCountShift |
                    operation);
    words.insert(words.end(), operands);
  };
  add(spv::OpCapability, {spv::CapabilityAddresses});
  add(spv::OpCapability, {spv::CapabilityKernel});
  add(spv::OpMemoryModel, {spv::AddressingModelPhysical64, spv::MemoryModelOpenCL});
  add(spv::OpEntryPoint, {spv::ExecutionModelKernel, Kernel, 'k'});
  add(spv::OpTypeVoid, {Void});
  add(spv::OpTypeFunction, {Signature, Void});
  add(spv::OpFunction, {Void, Kernel, spv::FunctionControlMaskNone, Signature});
  add(spv::OpLabel, {Body});
  add(spv::OpReturn, {});
  add(spv::OpFunctionEnd, {});
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof words[0]};
}

} // namespace syclcache
