#pragma once

#include "cli/verb.hpp"
#include "precompile/native/driver_process.hpp"
#include "precompile/ocloc.hpp"

// How verbs reach ocloc and the drivers. What keeps them from it is an InvalidValue.
namespace syclcache::cli {

inline constexpr Option ocloc_option{"--ocloc", "PATH",
                                     "The offline compiler, if not the ocloc on PATH"};

/// `variables` are from ocloc_environment().
Ocloc find_ocloc(const Invocation& invocation, const os::Environment& variables,
                 std::span<const Target* const> targets);

DriverProcess find_drivers(const Invocation& invocation);

} // namespace syclcache::cli
