// An OpenCL layer such as a user may have. It prints a word for each program that is made or
// built, and replaces the build options with USERS_LAYER_OPTIONS.
#include "test_layer.hpp"

#include <cstdio>
#include <cstdlib>

void intercept(cl_icd_dispatch& table) {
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
}
