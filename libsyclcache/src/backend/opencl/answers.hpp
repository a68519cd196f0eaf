#pragma once

#include "backend/opencl/query.hpp"

#include <optional>
#include <string>
#include <string_view>

// Records and replays a driver's answers to queries. Some drivers leave out of their binaries what
// only queries need: Intel's CPU runtime the names and types of arguments, PoCL the attributes. So
// the answers are written down after a real build, kept in the entry, and given again after a hit.
namespace syclcache::opencl {

/// What the driver returned for one query.
struct RecordedAnswer {
  cl_int error = CL_SUCCESS;
  std::string_view value;
};

/// Queries the driver and returns its answers in encoded form. For an executable, pass its kernels;
/// for an object or a library, pass none.
std::string record_answers(const Dispatch& cl, cl_program program,
                           const std::vector<std::string>& kernels);

// Each of these finds one answer, and returns nothing if the query was not recorded.
std::optional<RecordedAnswer> program_answer(std::string_view answers, cl_program_info name);
std::optional<RecordedAnswer> kernel_answer(std::string_view answers, std::string_view kernel,
                                            cl_kernel_info name);
std::optional<RecordedAnswer> argument_answer(std::string_view answers, std::string_view kernel,
                                              cl_uint index, cl_kernel_arg_info name);

} // namespace syclcache::opencl
