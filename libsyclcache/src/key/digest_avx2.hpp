#pragma once

#include <cstddef>

namespace syclcache {

/// Writes the 16 bytes of a digest. Call it only where the processor has AVX2.
void digest_with_avx2(const char* data, std::size_t size, void* digest);

/// Adds to an XXH3_state_t, which is the same for all instruction sets.
void add_to_digest_with_avx2(void* state, const char* data, std::size_t size);

} // namespace syclcache
