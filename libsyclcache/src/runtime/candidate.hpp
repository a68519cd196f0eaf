#pragma once

#include "store/entry.hpp"

namespace syclcache {

/// A key under which an answer may be found.
struct Candidate {
  Key key;
  /// If not empty, only an entry that records this compiler, or one of these, will do.
  std::string compiler;

  bool is_met_by(const Entry& entry) const {
    return compiler.empty() || lists_compiler(compiler, entry.details.compiler);
  }
};

} // namespace syclcache
