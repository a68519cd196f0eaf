#pragma once

#include "key/request.hpp"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What a SPIR-V module declares. Nothing past the start of its first function is read, and a module
// that is malformed before that point is a FormatError.
namespace syclcache {

/// Whether the bytes start as a little-endian SPIR-V module does.
bool is_spirv(std::string_view bytes);

/// In the module's order.
std::vector<std::string> spirv_kernel_names(std::string_view spirv);

enum class ScalarKind { Bool, Integer, Float };

/// A specialization constant.
struct ConstantDeclaration {
  ScalarKind kind = ScalarKind::Bool;
  /// In bytes; 1 for a bool.
  std::size_t size = 0;
  /// Nothing if several constants share the id and their defaults differ.
  std::optional<std::string> default_value;
};

/// By SpecId. An id that stands for constants of different types is left out.
std::map<std::uint32_t, ConstantDeclaration> spirv_constants(std::string_view spirv);

/// The form of `given` that goes into a key: without values that equal their default, and with each
/// bool as 0 or 1. What cannot be judged is kept, so a malformed module is no error here.
Constants canonical_constants(std::string_view spirv, Constants given);

/// The lowest and the highest SpecId in each composite constant.
std::vector<std::pair<std::uint32_t, std::uint32_t>>
spirv_composite_constants(std::string_view spirv);

/// The names that a module shares with others, in its order.
struct Linkage {
  /// Without built-in variables, but with built-in functions.
  std::vector<std::string> imports;
  /// With the kernels, if the compiler exports those. Not inline functions, which any module that
  /// needs them defines for itself.
  std::vector<std::string> exports;
};

Linkage spirv_linkage(std::string_view spirv);

/// Unlike the rest, this walks the whole module. Throws FormatError if it ends inside an
/// instruction or a function, on which drivers crash.
void check_spirv_lengths(std::string_view spirv);

/// The modules in bytes that hold one or more, back to back.
std::vector<std::string_view> split_spirv_modules(std::string_view modules);

/// The start of a module, less the instruction that it cuts in two.
std::string_view whole_spirv_instructions(std::string_view start);

/// Whether DPC++ has named the kernel.
inline bool is_dpcpp_kernel_name(std::string_view name) {
  return name.starts_with("_ZTS") || name.find("__sycl_kernel") != std::string_view::npos;
}

} // namespace syclcache
