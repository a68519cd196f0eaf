#pragma once

#include "report.hpp"

// What all scenarios are made of.
namespace transcript {

using example::Kernel;
using example::Program;

inline constexpr char compute_source[] = R"(
#warning mind the gap
kernel __attribute__((work_group_size_hint(4, 1, 1))) void compute(global uint* out) {
  out[get_global_id(0)] = get_global_id(0) + N;
}
kernel void other(global float* unused) {}
)";

Program from_source(const World& world, const std::string& source);
Program from_spirv(const World& world, decltype(clCreateProgramWithIL)* create);

cl_int build(const Program& program, const char* options, const Devices& devices = {});
cl_int compile(const Program& program, const char* options, const Devices& devices = {});
Program link(const World& world, const char* options, const std::vector<cl_program>& inputs);

cl_build_status status_of(cl_device_id device, const Program& program);

/// One for each compute unit.
Devices sub_devices_of(cl_device_id device);

/// Reports the program and its kernel, for all devices.
void report(const World& world, const Program& program, const std::string& title);

} // namespace transcript
