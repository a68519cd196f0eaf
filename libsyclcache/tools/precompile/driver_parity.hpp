#pragma once

#include "key/fields.hpp"
#include "key/key.hpp"
#include "key/request.hpp"
#include "precompile/ocloc.hpp"

#include <span>
#include <string>
#include <vector>

// Makes ocloc, Intel's offline compiler, produce the code that a driver would. A precompiled entry
// stands for a build by the driver, but ocloc and the driver do not ask the same of the compiler.
// These functions make up for the differences, or refuse a build where they cannot.
namespace syclcache {

/// Returns the request's SPIR-V with the values of its specialization constants written in as their
/// defaults. ocloc can take them in no other way: its link takes no constants, and its compile
/// takes none in 22.43 and no ids with gaps between them in 26.27. Throws FormatError for a
/// constant that the module does not declare.
std::string spirv_with_constants(const BuildRequest& input);

/// The two lists of options that a driver hands to the compiler.
struct CompilerOptions {
  std::string given;
  /// The internal options that follow from the program's. ocloc adds the device's itself.
  std::string internal;
};

/// Returns the options that the API's driver would give the compiler for a link. `is_bindless` says
/// whether Level Zero uses bindless addressing for buffers on the GPU.
CompilerOptions compiler_options_of_link(const BuildRequest& link, Api api, bool is_bindless);

/// Returns why ocloc cannot stand in for a driver in this link, or an empty string.
std::string why_link_differs(const BuildRequest& link);

/// Returns the flags for Ocloc::compile() that give the code that this API's driver would make.
std::vector<std::string> ocloc_flags(const Ocloc& ocloc, const BuildRequest& request,
                                     const Target& target, Api api);

/// Returns why this ocloc might make other code of the request than a driver, with the remedy.
/// Returns an empty string if it would make the same.
std::string why_ocloc_differs(const Ocloc& ocloc, const BuildRequest& request, Api api);

/// The variables that change code, divided by whether ocloc obeys them as a driver does.
struct OclocEnvironment {
  /// The environment for ocloc's process, without the variables that it may not obey.
  os::Environment variables;
  /// The settings that ocloc obeys, which go into the key.
  Fields settings;
  /// The names of the other settings. A program that runs with one of them does not find our
  /// entries.
  std::vector<std::string> left_out;
};

/// Divides an environment for ocloc. Throws InvalidValue for a setting that asks for a real build,
/// such as a shader dump.
OclocEnvironment ocloc_environment(os::Environment environment,
                                   std::span<const std::string> extra_names);

} // namespace syclcache
