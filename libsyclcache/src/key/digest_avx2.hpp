#pragma once

#include <cstddef>

// The parts of key/digest.cpp that are compiled a second time, for AVX2. Call them only on a
// processor that has it.
namespace syclcache {

/// Hashes the data, and writes the 16 bytes of the digest.
void digest_with_avx2(const char* data, std::size_t size, void* digest);

/// Adds the data to an XXH3_state_t, whose layout is the same for all instruction sets.
void add_to_digest_with_avx2(void* state, const char* data, std::size_t size);

} // namespace syclcache
