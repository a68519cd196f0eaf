#pragma once

#include "store/tree.hpp"

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// A file of bounded size in which new records overwrite the oldest. Any record may be lost, so it
// holds only what can be done without.
//
//   file   := frame of the u64 offset at which the next frame goes, then frames of records
//   frame  := the bytes 89 'R' 'N' 'G', u32 size, 8 bytes of the content's digest, content,
//             zeros up to a multiple of 8
namespace syclcache {

inline constexpr std::size_t ring_size = std::size_t{64} << 10;

/// So that one record cannot push out all others.
inline constexpr std::size_t max_ring_record_size = ring_size / 4;

/// A record that is too large is left out.
void append_to_ring(const Tree& tree, const std::string& name, std::string_view record);

/// Those that are whole, in no order. Writes nothing.
std::vector<std::string> read_ring(const Tree& tree, const std::string& name);

/// Whether the file starts with anything else than a writer leaves there.
bool ring_holds_junk(const os::File& file);

} // namespace syclcache
