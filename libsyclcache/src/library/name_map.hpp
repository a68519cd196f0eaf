#pragma once

#include "key/digest.hpp"

#include <string>
#include <string_view>
#include <unordered_map>

namespace syclcache {

struct NameHash {
  using is_transparent = void;
  std::size_t operator()(std::string_view name) const { return quick_hash(name); }
};

/// A hash map from names that can be searched with a string_view, and so without allocating.
template <class Value>
using NameMap = std::unordered_map<std::string, Value, NameHash, std::equal_to<>>;

} // namespace syclcache
