#include "steps.hpp"

namespace transcript {

using example::check;

Program from_source(const World& world, const std::string& source) {
  // In two pieces, one with a length and one without.
  const char* pieces[] = {source.c_str(), source.c_str() + 3};
  const std::size_t lengths[] = {3, 0};
  cl_int error = CL_SUCCESS;
  Program program(clCreateProgramWithSource(world.context, 2, pieces, lengths, &error),
                  clReleaseProgram);
  check(error, "clCreateProgramWithSource");
  return program;
}

Program from_spirv(const World& world, decltype(clCreateProgramWithIL)* create) {
  cl_int error = CL_SUCCESS;
  Program program(create(world.context, world.spirv.data(), world.spirv.size(), &error),
                  clReleaseProgram);
  check(error, "clCreateProgramWithIL");
  return program;
}

cl_int build(const Program& program, const char* options, const Devices& devices) {
  return clBuildProgram(program.get(), static_cast<cl_uint>(devices.size()),
                        devices.empty() ? nullptr : devices.data(), options, nullptr, nullptr);
}

cl_int compile(const Program& program, const char* options, const Devices& devices) {
  return clCompileProgram(program.get(), static_cast<cl_uint>(devices.size()),
                          devices.empty() ? nullptr : devices.data(), options, 0, nullptr, nullptr,
                          nullptr, nullptr);
}

Program link(const World& world, const char* options, const std::vector<cl_program>& inputs) {
  cl_int error = CL_SUCCESS;
  Program program(clLinkProgram(world.context, 0, nullptr, options,
                                static_cast<cl_uint>(inputs.size()), inputs.data(), nullptr,
                                nullptr, &error),
                  clReleaseProgram);
  check(error, "clLinkProgram");
  return program;
}

cl_build_status status_of(cl_device_id device, const Program& program) {
  cl_build_status status = CL_BUILD_NONE;
  clGetProgramBuildInfo(program.get(), device, CL_PROGRAM_BUILD_STATUS, sizeof status, &status,
                        nullptr);
  return status;
}

Devices sub_devices_of(cl_device_id device) {
  const cl_device_partition_property units[] = {CL_DEVICE_PARTITION_EQUALLY, 1, 0};
  cl_uint count = 0;
  check(clCreateSubDevices(device, units, 0, nullptr, &count), "clCreateSubDevices");
  Devices parts(count);
  check(clCreateSubDevices(device, units, count, parts.data(), nullptr), "clCreateSubDevices");
  return parts;
}

void report(const World& world, const Program& program, const std::string& title) {
  report_program(world.devices, program.get(), title);
  report_kernel(world, world.devices, program.get());
}

} // namespace transcript
