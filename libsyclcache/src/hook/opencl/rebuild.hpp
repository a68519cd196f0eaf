#pragma once

#include "hook/opencl/registry.hpp"

namespace syclcache::opencl::layer {

/// The devices but for these, whose code only the stand-in has.
Devices left_to_stand_in(const TrackedProgram& program, const Devices& devices);

/// Before a real call for `devices` on the host's own program, which ends the stand-in: repeats
/// there the calls that the stand-in answered for other devices. The caller holds the build mutex.
/// False, with nothing done, if that would give one of them other code than it has.
[[nodiscard]] bool rebuild_for_others(TrackedProgram& program, const Devices& devices);

/// What rebuild_for_others() would return.
bool can_rebuild_for_others(const TrackedProgram& program, const Devices& devices);

} // namespace syclcache::opencl::layer
