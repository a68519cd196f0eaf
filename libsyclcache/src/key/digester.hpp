#pragma once

#include "key/digest.hpp"

#include <memory>

namespace syclcache {

/// Digest::of() for bytes that come in pieces.
class Digester {
public:
  Digester();
  Digester(const Digester&) = delete;
  Digester& operator=(const Digester&) = delete;
  ~Digester();

  void add(std::string_view piece);

  /// The digest of what was added since the last call.
  Digest take();

private:
  struct State;
  std::unique_ptr<State> state_;
};

} // namespace syclcache
