// An OpenCL layer such as a user may have. It prints a word for each program that is made or
// built, and replaces the build options with USERS_LAYER_OPTIONS.
#include <CL/cl_layer.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

cl_icd_dispatch next;
cl_icd_dispatch table;

} // namespace

[[gnu::visibility("default")]] cl_int clGetLayerInfo(cl_layer_info param_name,
                                                     size_t param_value_size, void* param_value,
                                                     size_t* param_value_size_ret) {
  constexpr cl_layer_api_version version = CL_LAYER_API_VERSION_100;
  if (param_name != CL_LAYER_API_VERSION) {
    return CL_INVALID_VALUE;
  }
  if (param_value != nullptr) {
    std::memcpy(param_value, &version, std::min(param_value_size, sizeof version));
  }
  if (param_value_size_ret != nullptr) {
    *param_value_size_ret = sizeof version;
  }
  return CL_SUCCESS;
}

[[gnu::visibility("default")]] cl_int clInitLayer(cl_uint num_entries,
                                                  const cl_icd_dispatch* target_dispatch,
                                                  cl_uint* num_entries_ret,
                                                  const cl_icd_dispatch** layer_dispatch_ret) {
  *num_entries_ret = std::min<cl_uint>(num_entries, sizeof next / sizeof(void*));
  std::memcpy(&next, target_dispatch, *num_entries_ret * sizeof(void*));
  table = next;
  table.clCreateProgramWithSource = [](auto... arguments) {
    std::puts("source");
    return next.clCreateProgramWithSource(arguments...);
  };
  table.clCreateProgramWithBinary = [](auto... arguments) {
    std::puts("binary");
    return next.clCreateProgramWithBinary(arguments...);
  };
  table.clBuildProgram = [](cl_program program, cl_uint count, const cl_device_id* devices,
                            const char* /*options*/, auto... rest) {
    std::puts("build");
    return next.clBuildProgram(program, count, devices, std::getenv("USERS_LAYER_OPTIONS"),
                               rest...);
  };
  *layer_dispatch_ret = &table;
  return CL_SUCCESS;
}
