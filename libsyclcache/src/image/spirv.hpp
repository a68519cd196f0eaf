#pragma once

#include "key/request.hpp"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Reads what a SPIR-V module declares. Unless a function says otherwise, it reads nothing past the
// start of the module's first function, and throws FormatError if the module is malformed before
// that point.
namespace syclcache {

/// Returns whether the bytes start as a little-endian SPIR-V module does.
bool is_spirv(std::string_view bytes);

/// Returns the names of the kernels in the module's order.
std::vector<std::string> spirv_kernel_names(std::string_view spirv);

enum class ScalarKind { Bool, Integer, Float };

/// The type and default of a specialization constant.
struct ConstantDeclaration {
  ScalarKind kind = ScalarKind::Bool;
  /// The size in bytes, which is 1 for a bool.
  std::size_t size = 0;
  /// The default is absent if several constants share the id and their defaults differ.
  std::optional<std::string> default_value;
};

/// Returns the specialization constants by SpecId. An id that stands for constants of different
/// types is left out.
std::map<std::uint32_t, ConstantDeclaration> spirv_constants(std::string_view spirv);

/// Returns the form of `given` that goes into a key: without the values that equal their default,
/// and with each bool as 0 or 1. A value that cannot be compared is kept, so a malformed module is
/// no error here.
Constants canonical_constants(std::string_view spirv, Constants given);

/// Returns the lowest and the highest SpecId in each composite constant.
std::vector<std::pair<std::uint32_t, std::uint32_t>>
spirv_composite_constants(std::string_view spirv);

/// The names that a module shares with others, in its order.
struct Linkage {
  /// The imports include built-in functions, but not built-in variables.
  std::vector<std::string> imports;
  /// The exports include the kernels, if the compiler exports those. They exclude inline functions,
  /// which any module that needs them defines for itself.
  std::vector<std::string> exports;
};

Linkage spirv_linkage(std::string_view spirv);

/// Walks the whole module, and throws FormatError if it ends inside an instruction or a function.
/// Drivers crash on such a module.
void check_spirv_lengths(std::string_view spirv);

/// Splits bytes that hold one or more modules back to back. It walks all of them.
std::vector<std::string_view> split_spirv_modules(std::string_view modules);

/// Given the first bytes of a module, returns them up to the end of the last whole instruction.
std::string_view whole_spirv_instructions(std::string_view start);

/// Returns whether the name is of the kind that DPC++ gives to kernels.
inline bool is_dpcpp_kernel_name(std::string_view name) {
  return name.starts_with("_ZTS") || name.find("__sycl_kernel") != std::string_view::npos;
}

/// Returns whether a driver may supply a symbol that a module imports. In doubt the answer is yes:
/// that leaves a missing symbol for the driver to report, whereas a wrong no would fail a good
/// build.
bool may_be_built_in(std::string_view symbol);

} // namespace syclcache
