#include "key/digester.hpp"

#include "key/digest_avx2.hpp"

#include <xxhash.h>

namespace syclcache {

struct Digester::State {
  XXH3_state_t hash;
};

Digester::Digester() : state_(std::make_unique<State>()) {
  XXH3_128bits_reset(&state_->hash);
}

Digester::~Digester() = default;

void Digester::add(std::string_view piece) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) {
    add_to_digest_with_avx2(&state_->hash, piece.data(), piece.size());
    return;
  }
#endif
  XXH3_128bits_update(&state_->hash, piece.data(), piece.size());
}

Digest Digester::take() {
  Digest digest;
  XXH128_canonicalFromHash(reinterpret_cast<XXH128_canonical_t*>(digest.bytes.data()),
                           XXH3_128bits_digest(&state_->hash));
  XXH3_128bits_reset(&state_->hash);
  return digest;
}

} // namespace syclcache
