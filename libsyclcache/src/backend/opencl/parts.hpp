#pragma once

#include "backend/opencl/query.hpp"
#include "cache/cache.hpp"
#include "cache/parts.hpp"

namespace syclcache::opencl {

/// Returns the PartedProgram of a deferred request for devices of one kind. The result in each of
/// its Codes is a ProgramResult. The caller must keep the context alive.
std::shared_ptr<PartedProgram> make_parted_program(const Dispatch& cl, Cache& cache,
                                                   cl_context context, Devices devices,
                                                   std::shared_ptr<const CuttableRequest> request);

} // namespace syclcache::opencl
