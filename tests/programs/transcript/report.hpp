#pragma once

#include "example/session.hpp"

#include <string>
#include <vector>

namespace transcript {

using Devices = std::vector<cl_device_id>;

/// The first platform's devices in one context.
struct World {
  cl_platform_id platform = nullptr;
  Devices devices;
  cl_context context = nullptr;
  /// Whether kernels may be launched, which hangs on a simulated GPU.
  bool runs_kernels = true;
  std::string spirv;
};

void say(const std::string& what, long long value);
void say(const std::string& what, const std::string& value);

/// Prints all that the driver says of a program. Lines that start with "log" hold its exact log,
/// which may name temporary files.
void report_program(const Devices& devices, cl_program program, const std::string& title);

/// Creates the kernel `compute`, prints all that the driver says of it, and runs it.
void report_kernel(const World& world, const Devices& devices, cl_program program);

/// Prints the number that the kernel `compute(global uint*)` adds to its index on that device.
void run(const World& world, cl_device_id device, cl_kernel kernel);

void report_references(cl_program program);

} // namespace transcript
