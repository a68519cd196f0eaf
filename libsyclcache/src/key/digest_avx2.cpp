// Compiled with -mavx2. It includes no C++ library header, because the linker might pick this
// file's copy of an inline function for callers on older processors.
#include "key/digest_avx2.hpp"

#include <xxhash.h>

namespace syclcache {

void digest_with_avx2(const char* data, std::size_t size, void* digest) {
  XXH128_canonicalFromHash(static_cast<XXH128_canonical_t*>(digest), XXH3_128bits(data, size));
}

void add_to_digest_with_avx2(void* state, const char* data, std::size_t size) {
  XXH3_128bits_update(static_cast<XXH3_state_t*>(state), data, size);
}

} // namespace syclcache
