#pragma once

#include "source/scanner.hpp"

#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

// Knows what each macro of a build may stand for, at any place in its source.
namespace syclcache {

/// How far a compiler may define a name by itself. The tests hold this to the real compilers.
enum class Predefined {
  No,
  /// It is spelt like a keyword, a built-in function or an extension, some of which are macros.
  LowerCase,
  /// It is reserved for compilers, or spelt like a constant of OpenCL C or of some compiler.
  Reserved,
};

/// Shared headers test these to tell other languages and systems from OpenCL C on Linux. They are
/// predefined only if an option chooses another language: see IncludeOptions::definitions.
inline constexpr std::string_view macros_of_other_languages[] = {
    "__cplusplus", "__CUDACC__",        "__CUDA_ARCH__", "__HIPCC__", "__HIP_DEVICE_COMPILE__",
    "__METAL__",   "__METAL_VERSION__", "_MSC_VER",      "_WIN32"};

Predefined how_predefined(std::string_view name);

/// All definitions of a build's macros, without their order. It keeps views of the texts.
class MacroTable {
public:
  /// `given` are the macros that the options define for certain.
  explicit MacroTable(const std::set<std::string>& given) : given_(given.begin(), given.end()) {}

  /// Takes note of the passage if it defines or undefines a macro.
  void add(const Passage& passage);

  /// Returns the different definitions, each as the text that follows the macro's name.
  std::span<const std::string_view> definitions_of(std::string_view name) const;

  /// Returns whether the options define the macro, and nothing undefines it.
  bool is_always_defined(std::string_view name) const { return given_.contains(name); }

  /// Returns these names and those of all macros whose expansion may lead to one of them. Each is
  /// mapped to the given name to which it leads.
  std::unordered_map<std::string_view, std::string_view>
  leading_to(std::span<const std::string_view> names) const;

private:
  std::unordered_set<std::string_view> given_;
  std::unordered_map<std::string_view, std::vector<std::string_view>> definitions_;
  /// Each macro's name together with its definition.
  std::unordered_set<std::string_view> known_;
};

} // namespace syclcache
