#include "precompile/recorded/constant_block.hpp"

#include "image/spirv.hpp"

#include <algorithm>
#include <span>

namespace syclcache {
namespace {

/// Each scalar's alignment is its size.
struct BlockScalar {
  std::size_t size = 0;
  /// The strictest alignment of the structures that start with it, and of those that end with it.
  std::size_t align_before = 1;
  std::size_t align_after = 1;
  /// Whether it is the first, or the only, scalar of one of the program's constants.
  bool starts_constant = true;
};

/// Keeps the work small for a module that no compiler made.
constexpr std::size_t max_block_scalars = 1 << 14;

/// By id. None unless the ids count from 0 without a gap.
std::vector<BlockScalar> block_scalars_of(std::string_view spirv) {
  std::vector<BlockScalar> scalars;
  for (const auto& [id, constant] : spirv_constants(spirv)) {
    if (id != scalars.size() || id >= max_block_scalars) {
      return {};
    }
    scalars.push_back({.size = constant.size, .align_before = constant.size});
  }
  const auto composites = spirv_composite_constants(spirv);
  for (const auto& [first, last] : composites) {
    if (last >= scalars.size() || composites.size() > max_block_scalars) {
      return {};
    }
    const auto members = std::span(scalars).subspan(first, last - first + 1);
    const std::size_t alignment = std::ranges::max(members, {}, &BlockScalar::size).size;
    members.front().align_before = std::max(members.front().align_before, alignment);
    members.back().align_after = std::max(members.back().align_after, alignment);
    for (BlockScalar& member : members.subspan(1)) {
      member.starts_constant = false;
    }
  }
  return scalars;
}

/// Some compilers put one constant right after another, and others align each. Where both give the
/// block's size, they agree. The last offset is the end.
std::vector<std::size_t> block_offsets(std::span<const BlockScalar> scalars,
                                       bool aligns_constants) {
  std::vector<std::size_t> offsets;
  std::size_t base = 0;
  std::size_t end = 0;
  const auto align = [&](std::size_t alignment) {
    end += (alignment - (end - base) % alignment) % alignment;
  };
  for (const BlockScalar& scalar : scalars) {
    if (scalar.starts_constant && !aligns_constants) {
      base = end;
    }
    align(scalar.align_before);
    offsets.push_back(end);
    end += scalar.size;
    align(scalar.align_after);
  }
  offsets.push_back(end);
  return offsets;
}

} // namespace

std::optional<BlockConstants> constants_in_block(std::string_view spirv, std::string_view block) {
  const std::vector<BlockScalar> scalars = block_scalars_of(spirv);
  std::vector<std::size_t> offsets = {0};
  for (const BlockScalar& scalar : scalars) {
    offsets.push_back(offsets.back() + scalar.size);
  }
  // If the scalars fill the block, there is only one way to lay them out.
  const bool has_padding = offsets.back() != block.size();
  for (const bool aligns_constants : {false, true}) {
    if (offsets.back() != block.size()) {
      offsets = block_offsets(scalars, aligns_constants);
    }
  }
  if (offsets.back() != block.size()) {
    return std::nullopt;
  }
  Constants values;
  for (std::uint32_t id = 0; id < scalars.size(); ++id) {
    values.emplace(id, block.substr(offsets[id], scalars[id].size));
  }
  return BlockConstants{canonical_constants(spirv, std::move(values)), has_padding};
}

} // namespace syclcache
