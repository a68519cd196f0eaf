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

} // namespace syclcache
