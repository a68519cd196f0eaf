#pragma once

#include <stdexcept>

namespace syclcache {

/// The error for a source build that depends on something that a key cannot hold. Its text says
/// what.
class Untrackable : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

} // namespace syclcache
