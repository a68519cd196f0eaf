#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// Cuts a SPIR-V module down to some of its kernels.
namespace syclcache {

/// The optional features of a device that a module uses.
struct SpirvNeeds {
  bool fp16 = false;
  bool fp64 = false;
  bool atomic64 = false;
  bool images = false;
  bool native_bfloat16 = false;
  std::vector<std::uint32_t> sub_group_sizes;
};

/// What one pass over a module has found. The names point into the module.
struct SpirvSurvey {
  /// The kernels' names, in the module's order. A kernel's number is its position here.
  std::vector<std::string_view> kernels;
  /// If not empty, says why a cut of the module might behave differently from the module. The other
  /// members are then incomplete.
  std::string obstacle;
  SpirvNeeds needs;
  /// The functions and variables that it imports, without built-in variables.
  std::vector<std::string_view> imports;
  /// The functions that it exports, without the kernels.
  std::vector<std::string_view> exports;
  /// Whether it has variables of its own outside its functions.
  bool has_variables = false;
  bool has_specialization_constants = false;
  /// The size of all functions in bytes.
  std::size_t code_size = 0;
};

/// Reads a module once, and then makes any number of cuts of it. Its time and memory are linear in
/// the size of the module, which must outlive it.
class SpirvCutter {
public:
  /// Surveys the module. A malformed one is reported as an obstacle.
  explicit SpirvCutter(std::string_view spirv);

  const SpirvSurvey& survey() const { return survey_; }

  /// Returns a module with these kernels, all that they reach, and every specialization constant.
  /// Nothing is renumbered or reordered. The survey must have found no obstacle.
  std::string cut(std::span<const std::size_t> kernels) const;

  /// Returns the size in bytes of the functions that these kernels reach.
  std::size_t code_size_of(std::span<const std::size_t> kernels) const;

private:
  class Surveyor;

  struct Function {
    std::string_view instructions;
    /// The ids of the functions that it calls.
    std::vector<std::uint32_t> callees;
  };

  /// Returns the positions in `functions_` of all that the kernels reach, in ascending order.
  std::vector<std::size_t> reached_by(std::span<const std::size_t> kernels) const;

  std::string_view spirv_;
  SpirvSurvey survey_;
  /// The instructions before the first function.
  std::string_view declarations_;
  std::vector<Function> functions_;
  /// Pairs of a function's id and its position in `functions_`, sorted.
  std::vector<std::pair<std::uint32_t, std::size_t>> positions_;
  /// The id of each kernel's function.
  std::vector<std::uint32_t> kernel_ids_;
  /// Every id in the module is less than this.
  std::uint32_t bound_ = 0;
};

} // namespace syclcache
