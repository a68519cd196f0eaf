#pragma once

#include "key/key.hpp"

#include <stdexcept>
#include <string_view>

// The table of the build options that syclcache treats specially: those of OpenCL, of Clang (on
// which the OpenCL C compilers are built), of Intel's compilers, and of DPC++'s runtime. Any other
// option goes into the key and to the compiler as it is.
//
// To add an option, add a row. Give the row a BuildOption only if code has to name it.
namespace syclcache {

/// The meaning of an option that code refers to by name. It may have one row for each API.
enum class BuildOption {
  Unnamed,
  CreateLibrary,
  DebugInfo,
  Define,
  IncludeFolder,
  KernelArgumentInfo,
  UniformWorkGroups,
  LanguageVersion,
  OpenClC20,
  OpenClC30,
  Unoptimised,
  OptimisationLevel,
  OptimisationLevel2,
  ExactDivision,
  LargeBuffers,
  LargeRegisters,
  SmallRegisters,
  AutomaticRegisters,
  LargestRegisters,
  PreserveVec3,
  Esimd,
  EsimdLargeRegisters,
  EsimdQuiet,
  CompileFast,
  DpcppCompileFast,
  DpcppRegisterMode,
  DpcppExactDivision,
  DpcppExactSquareRoot,
};

namespace option_table {
/// The bits of OptionRow::flags.
enum : unsigned {
  /// The spelling is this API's, and another row may have the other's.
  OpenCl = 1U << 0,
  LevelZero = 1U << 1,
  /// The row matches every token that starts with the spelling.
  Prefix = 1U << 2,
  /// The argument, joined or as the next token, is a folder to search for headers.
  TakesFolder = 1U << 3,
  /// The argument is a header that is included before the source.
  TakesHeader = 1U << 4,
  /// The argument is the path of the file that the source is taken to come from.
  TakesSourcePath = 1U << 5,
  /// The argument defines a macro.
  TakesDefinition = 1U << 6,
  /// The code will record the paths of its sources.
  RecordsPaths = 1U << 7,
  /// The option reads files that we cannot follow, or passes on other options that might. A build
  /// of source with it is not cached. Such a row wins over one with a shorter spelling.
  Untracked = 1U << 8,
  /// Intel's GPU driver derives an internal option from it, in a build or in a link. The compiler
  /// gets those in a list of their own, in OpenCL's spelling and here in the order of the rows.
  InternalInBuild = 1U << 9,
  InternalInLink = 1U << 10,
  /// The option shows that the program wants more of an image than to run its kernels, so the image
  /// is built whole: see intel/cuttable.hpp.
  NeedsWhole = 1U << 11,
  /// Intel's CPU runtime takes the option for SPIR-V. It refuses those that it does not know, and a
  /// program may try one in order to find out, so a build with any other is not deferred there.
  TakenByCpu = 1U << 12,
};
} // namespace option_table

/// One spelling of an option, and what is known of it.
struct OptionRow {
  std::string_view spelling;
  unsigned flags = 0;
  BuildOption meaning = BuildOption::Unnamed;

  constexpr bool has_any(unsigned wanted) const { return (flags & wanted) != 0; }

  /// Returns false if the spelling is that of the other API.
  constexpr bool is_for(Api api) const {
    return !has_any(api == Api::OpenCl ? option_table::LevelZero : option_table::OpenCl);
  }
};

namespace option_table {
inline constexpr OptionRow rows[] = {
    // The OpenCL standard, and Level Zero's counterparts.
    {"-I", Prefix | TakesFolder, BuildOption::IncludeFolder},
    {"-D", Prefix | TakesDefinition, BuildOption::Define},
    {"-g", Prefix | RecordsPaths | NeedsWhole, BuildOption::DebugInfo},
    {"-create-library", OpenCl | NeedsWhole, BuildOption::CreateLibrary},
    {"-cl-kernel-arg-info", OpenCl | NeedsWhole, BuildOption::KernelArgumentInfo},
    {"-cl-uniform-work-group-size", OpenCl, BuildOption::UniformWorkGroups},
    {"-cl-std=CL", OpenCl | Prefix, BuildOption::LanguageVersion},
    {"-cl-std=CL2.0", OpenCl, BuildOption::OpenClC20},
    {"-cl-std=CL3.0", OpenCl, BuildOption::OpenClC30},
    {"-cl-opt-disable", OpenCl | TakenByCpu, BuildOption::Unoptimised},
    {"-ze-opt-disable", LevelZero, BuildOption::Unoptimised},
    {"-ze-opt-level=", LevelZero | Prefix, BuildOption::OptimisationLevel},
    {"-ze-opt-level=2", LevelZero, BuildOption::OptimisationLevel2},
    {"-cl-fp32-correctly-rounded-divide-sqrt", OpenCl | TakenByCpu, BuildOption::ExactDivision},
    {"-ze-fp32-correctly-rounded-divide-sqrt", LevelZero, BuildOption::ExactDivision},
    {"-cl-denorms-are-zero", OpenCl | TakenByCpu},
    {"-cl-fast-relaxed-math", OpenCl | TakenByCpu},
    {"-cl-finite-math-only", OpenCl | TakenByCpu},
    {"-cl-mad-enable", OpenCl | TakenByCpu},
    {"-cl-no-signed-zeros", OpenCl | TakenByCpu},
    {"-cl-unsafe-math-optimizations", OpenCl | TakenByCpu},

    // Clang.
    {"-isystem", Prefix | TakesFolder},
    {"-iquote", Prefix | TakesFolder},
    {"-idirafter", Prefix | TakesFolder},
    {"-include", Prefix | TakesHeader},
    {"-imacros", Prefix | TakesHeader},
    {"-fpreserve-vec3-type", 0, BuildOption::PreserveVec3},
    {"@", Prefix | Untracked},
    {"--imacros", Prefix | Untracked},
    {"--include", Prefix | Untracked},
    {"--sysroot", Prefix | Untracked},
    {"-Wp,", Prefix | Untracked},
    {"-X", Prefix | Untracked},
    {"-c-isystem", Prefix | Untracked},
    {"-cxx-isystem", Prefix | Untracked},
    {"-fmodule", Prefix | Untracked},
    {"-fplugin", Prefix | Untracked},
    {"-fprofile-", Prefix | Untracked},
    {"-iframework", Prefix | Untracked},
    {"-include-pch", Prefix | Untracked},
    {"-internal-", Prefix | Untracked},
    {"-iprefix", Prefix | Untracked},
    {"-isysroot", Prefix | Untracked},
    {"-isystem-after", Prefix | Untracked},
    {"-ivfs", Prefix | Untracked},
    {"-iwith", Prefix | Untracked},
    {"-mlink-", Prefix | Untracked},
    {"-resource-dir", Prefix | Untracked},
    {"-working-directory", Prefix | Untracked},

    // Intel's compilers. GRF is the general register file of a GPU thread.
    {"-s", TakesSourcePath},
    {"-profiling", RecordsPaths | NeedsWhole},
    {"-library-compilation", NeedsWhole},
    {"-cl-take-global-address", OpenCl | NeedsWhole},
    {"-ze-take-global-address", LevelZero | NeedsWhole},
    {"-cmc", Prefix | Untracked},
    {"-cl-intel-gtpin-rera", OpenCl | InternalInBuild | InternalInLink | NeedsWhole},
    {"-cl-intel-greater-than-4GB-buffer-required", OpenCl | InternalInBuild | InternalInLink,
     BuildOption::LargeBuffers},
    {"-ze-opt-greater-than-4GB-buffer-required", LevelZero | InternalInBuild | InternalInLink,
     BuildOption::LargeBuffers},
    {"-cl-intel-256-GRF-per-thread", OpenCl | InternalInBuild, BuildOption::LargeRegisters},
    {"-ze-opt-large-register-file", LevelZero | InternalInBuild | InternalInLink,
     BuildOption::LargeRegisters},
    {"-cl-intel-128-GRF-per-thread", OpenCl | InternalInBuild, BuildOption::SmallRegisters},
    {"-ze-intel-128-GRF-per-thread", LevelZero, BuildOption::SmallRegisters},
    {"-cl-intel-enable-auto-large-GRF-mode", OpenCl, BuildOption::AutomaticRegisters},
    {"-ze-intel-enable-auto-large-GRF-mode", LevelZero | InternalInLink,
     BuildOption::AutomaticRegisters},
    {"-ze-opt-register-file-size=512", 0, BuildOption::LargestRegisters},
    {"-igc_opts 'PartitionUnit=1,SubroutineThreshold=50000'", 0, BuildOption::CompileFast},
    // ESIMD is DPC++'s extension for explicit vector code, which has a back end of its own.
    {"-vc-codegen", NeedsWhole, BuildOption::Esimd},
    {"-doubleGRF", 0, BuildOption::EsimdLargeRegisters},
    {"-disable-finalizer-msg", 0, BuildOption::EsimdQuiet},

    // DPC++ puts these into an image, and its runtime replaces them before a driver sees them.
    {"-ftarget-compile-fast", 0, BuildOption::DpcppCompileFast},
    {"-ftarget-register-alloc-mode=", Prefix, BuildOption::DpcppRegisterMode},
    {"-foffload-fp32-prec-div", 0, BuildOption::DpcppExactDivision},
    {"-foffload-fp32-prec-sqrt", 0, BuildOption::DpcppExactSquareRoot},
};
} // namespace option_table

/// Returns the first row that matches the token and has any of the flags, or null.
constexpr const OptionRow* find_option_row(std::string_view token, unsigned flags) {
  for (const OptionRow& row : option_table::rows) {
    if (row.has_any(flags) && (row.has_any(option_table::Prefix) ? token.starts_with(row.spelling)
                                                                 : token == row.spelling)) {
      return &row;
    }
  }
  return nullptr;
}

/// Returns the API's spelling of an option, or an empty string if the API lacks the option.
constexpr std::string_view option_spelling(BuildOption option, Api api) {
  for (const OptionRow& row : option_table::rows) {
    if (row.meaning == option && row.is_for(api)) {
      return row.spelling;
    }
  }
  return {};
}

/// Returns the spelling of an option that has only one. For any other, the call does not compile.
consteval std::string_view option_spelling(BuildOption option) {
  const std::string_view opencl = option_spelling(option, Api::OpenCl);
  const std::string_view level_zero = option_spelling(option, Api::LevelZero);
  if (!opencl.empty() && !level_zero.empty() && opencl != level_zero) {
    throw std::logic_error("the option's spelling depends on the API");
  }
  return opencl.empty() ? level_zero : opencl;
}

/// Returns the internal option that the GPU driver derives from a row with one of the two flags.
constexpr std::string_view internal_spelling(const OptionRow& row) {
  return row.is_for(Api::OpenCl) ? row.spelling : option_spelling(row.meaning, Api::OpenCl);
}

/// Returns whether the request is a link that gives a library, and not an executable program.
bool makes_library(const BuildRequest& request);

/// Sets `keyed_options` for a link on Level Zero. The driver joins the inputs' options with nothing
/// in between, so the joined text goes into the key wherever that runs two options together.
void key_joined_options(BuildRequest& link);

/// Returns the flags that Level Zero gets for each input of a link. A program's stay as it gave
/// them. Those of the library get the link's options too, and blanks that keep them apart.
std::vector<std::string> level_zero_input_flags(const BuildRequest& link);

} // namespace syclcache
