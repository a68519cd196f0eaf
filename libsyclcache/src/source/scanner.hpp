#pragma once

#include <string>
#include <string_view>
#include <vector>

// Finds the includes of OpenCL C source without running a preprocessor.
namespace syclcache {

/// The things that a piece of OpenCL C depends on beside its own text. Conditionals are not
/// evaluated, so this may list more than a compiler would read, but never less.
struct SourceDependencies {
  /// The names in #include, #import and __has_include.
  std::vector<std::string> includes;
  /// Whether the code can depend on the source's path, as it does through __FILE__.
  bool uses_own_path = false;
  /// The reason why the dependencies cannot be known, or empty if they can.
  std::string why_untracked;
  /// The line in which that reason was found, counted from 1.
  std::size_t line = 0;
};

SourceDependencies scan_source(std::string_view source);

} // namespace syclcache
