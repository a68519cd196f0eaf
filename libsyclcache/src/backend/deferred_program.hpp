#pragma once

#include "backend/backend.hpp"
#include "backend/hook_bypass.hpp"
#include "cache/parts.hpp"

#include <functional>

namespace syclcache {

/// Gives the linked library's view of a part or of the whole. It need not own the driver's program.
/// Throws syclcache::error if the build has failed.
using CodeOpener = std::function<std::unique_ptr<DriverProgram>(const PartedProgram::Code&)>;

/// Returns the linked library's program for a deferred request. Its kernels come from parts. Asking
/// for its handle or its log builds the whole, and the handle is null if that fails.
/// `missing_kernel_code` is the driver's error for an unknown name.
std::unique_ptr<DriverProgram> make_deferred_program(std::shared_ptr<PartedProgram> parted,
                                                     CodeOpener open, BusyFlag busy_flag,
                                                     int missing_kernel_code);

} // namespace syclcache
