#pragma once

#include "store/draft.hpp"
#include "store/store.hpp"

namespace syclcache {

/// Copies an entry with its recorded inputs, and checks every byte on the way. Throws FormatError
/// or std::system_error, and then leaves nothing in the tree.
PublishResult copy_entry(const Store& from, const Tree& to, const Digest& key, Existing existing,
                         std::uint64_t max_size);

} // namespace syclcache
