#pragma once

#include <cstddef>

namespace syclcache {

/// Writes the 16 bytes of a digest. Call it only where the processor has AVX2.
void digest_with_avx2(const char* data, std::size_t size, void* digest);

} // namespace syclcache
