#pragma once

#include "key/key.hpp"
#include "precompile/constants.hpp"

#include <span>
#include <string>
#include <vector>

namespace syclcache {

/// A build that a program is going to ask for.
struct Input {
  /// For people: where it came from.
  std::string name;
  /// What a hook will make of the program's call.
  BuildRequest request;
  /// Those through which it can be asked for.
  std::vector<Api> apis;
};

/// How the program builds the files.
struct InputOptions {
  std::vector<Api> apis;
  std::string options;
  /// Each applies to the modules that declare it, and at least one must.
  ConstantTexts constants;
};

/// Reads SPIR-V, known by its content, and OpenCL C, known by the extension ".cl". Throws
/// InvalidValue, with the file's name, the cause and the remedy, for the first that is unusable.
std::vector<Input> read_inputs(std::span<const std::string> paths, const InputOptions& options);

} // namespace syclcache
