#include "backend/opencl/uneven_groups.hpp"

#include "backend/opencl/device.hpp"
#include "backend/opencl/program.hpp"

namespace syclcache::opencl {
namespace {

/// The driver's rule: the first standard that is named is 2.0 or later.
bool options_allow_uneven_groups(std::string_view options) {
  constexpr std::string_view standard = "-cl-std=CL";
  const std::size_t start = options.find(standard);
  const std::string_view version =
      start != std::string_view::npos ? options.substr(start + standard.size()) : "";
  return !version.empty() && version[0] >= '2' && version[0] <= '9' &&
         options.find("-cl-uniform-work-group-size") == std::string_view::npos;
}

bool request_allows_uneven_groups(const BuildRequest& request) {
  if (request.operation == Operation::Link) {
    return std::ranges::all_of(request.inputs, request_allows_uneven_groups);
  }
  // The driver ignores the options for a binary, and those of a compile of SPIR-V.
  const ImageFormat format = request.image ? request.image->format() : ImageFormat::Native;
  const bool reads_options =
      format == ImageFormat::Source ||
      (format == ImageFormat::Spirv && request.operation == Operation::Build);
  return reads_options && options_allow_uneven_groups(request.options);
}

} // namespace

bool forgets_uneven_groups(const Dispatch& cl, cl_device_id device, const BuildRequest& request) {
  // LEO, Intel's OpenCL on top of Level Zero, never allows them.
  return request_allows_uneven_groups(request) &&
         result_type(request) == CL_PROGRAM_BINARY_TYPE_EXECUTABLE &&
         facts_of(cl, device).family == DriverFamily::IntelGpu &&
         query<cl_bool>(cl.clGetDeviceInfo, device, CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT) !=
             cl_bool{CL_FALSE};
}

bool allow_uneven_groups(const Dispatch& cl, cl_program program, cl_device_id device) {
  const auto noted_options = [&] {
    return query_text(cl.clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_OPTIONS);
  };
  const std::string recorded = noted_options();
  if (options_allow_uneven_groups(recorded)) {
    return true;
  }
  // The driver ignores the options of the build, but keeps those of a compile. It notes them before
  // it checks the headers, so a null header ends the call there and leaves the binary untouched.
  cl_program header = nullptr;
  const char* name = "";
  cl.clCompileProgram(program, 1, &device, ("-cl-std=CL2.0 " + recorded).c_str(), 1, &header, &name,
                      nullptr, nullptr);
  return options_allow_uneven_groups(noted_options());
}

} // namespace syclcache::opencl
