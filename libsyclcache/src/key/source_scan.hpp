#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace syclcache {

/// What a piece of OpenCL C depends on beside its own text. Conditionals are not evaluated, so it
/// may list more than a compiler would read, and never less.
struct SourceDependencies {
  /// The names in #include, #import and __has_include.
  std::vector<std::string> includes;
  /// Whether it can tell where it lies, as through __FILE__.
  bool uses_own_path = false;
  /// If not empty, why its dependencies cannot be known.
  std::string why_untracked;
  /// The line in which that was found, counted from 1.
  std::size_t line = 0;
};

SourceDependencies scan_source(std::string_view source);

} // namespace syclcache
