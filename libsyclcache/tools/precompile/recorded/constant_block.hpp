#pragma once

#include "key/request.hpp"

#include <optional>
#include <string_view>

// DPC++ keys a build on one block of memory with the values of all specialization constants. The
// table that says where each lies is in the program's file, and not in DPC++'s cache. But the
// compiler numbers the scalars from 0 in the order in which it lays them out, and the SPIR-V has
// their sizes and says which belong together.
namespace syclcache {

struct BlockConstants {
  /// Without those that equal their default.
  Constants values;
  /// Whether the block has padding, whose place was taken from the usual rules of alignment.
  bool assumes_padding = false;
};

/// Nothing if the module's constants do not account for the block. Throws FormatError.
std::optional<BlockConstants> constants_in_block(std::string_view spirv, std::string_view block);

} // namespace syclcache
