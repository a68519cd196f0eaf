#include "report.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <sstream>

namespace transcript {
namespace {

/// The bytes of an answer, or the error.
struct Answer {
  cl_int error = CL_SUCCESS;
  std::string bytes;

  template <class Function, class... Arguments>
  explicit Answer(Function ask, Arguments... arguments) {
    std::size_t size = 0;
    error = ask(arguments..., 0, nullptr, &size);
    bytes.resize(error == CL_SUCCESS ? size : 0);
    if (!bytes.empty()) {
      error = ask(arguments..., size, bytes.data(), nullptr);
    }
  }

  std::string or_error(const std::string& text) const {
    return error == CL_SUCCESS ? text : "error " + std::to_string(error);
  }

  std::string text() const { return or_error(bytes.substr(0, bytes.find('\0'))); }

  template <class Item>
  std::vector<Item> items() const {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): some items are handles
    std::vector<Item> all(bytes.size() / sizeof(Item));
    std::copy(bytes.begin(), bytes.end(), reinterpret_cast<char*>(all.data()));
    return all;
  }

  std::string numbers() const {
    std::string text;
    for (const std::int32_t word : items<std::int32_t>()) {
      text += std::to_string(word) + ' ';
    }
    return or_error(text);
  }

  std::string digest() const {
    return or_error(std::to_string(bytes.size()) + " bytes, " +
                    std::to_string(std::hash<std::string>()(bytes)));
  }
};

void report_binaries(cl_program program) {
  const auto sizes =
      Answer(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES).items<std::size_t>();
  std::vector<std::string> binaries;
  std::vector<char*> addresses;
  binaries.reserve(sizes.size());
  addresses.reserve(sizes.size());
  for (const std::size_t size : sizes) {
    addresses.push_back(binaries.emplace_back(size, '\0').data());
  }
  if (!sizes.empty()) {
    say("  binaries", clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizes.size() * sizeof(char*),
                                       addresses.data(), nullptr));
  }
  for (const std::string& binary : binaries) {
    say("  has a binary", binary.find_first_not_of('\0') != std::string::npos ? 1 : 0);
  }
}

void report_build(cl_program program, cl_device_id device) {
  const auto ask = [&](cl_program_build_info name) {
    return Answer(clGetProgramBuildInfo, program, device, name);
  };
  say("  status", ask(CL_PROGRAM_BUILD_STATUS).numbers());
  say("  type", ask(CL_PROGRAM_BINARY_TYPE).numbers());
  say("  options", ask(CL_PROGRAM_BUILD_OPTIONS).text());
  // LEO gives this answer's size as 0, so it is not asked for.
  std::size_t total = 0;
  const cl_int error = clGetProgramBuildInfo(
      program, device, CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE, sizeof total, &total, nullptr);
  say("  global variables", error == CL_SUCCESS ? static_cast<long long>(total) : error);
  const std::string log = ask(CL_PROGRAM_BUILD_LOG).text();
  say("  the log has the warning", log.find("mind the gap") != std::string::npos ? 1 : 0);
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    say("log", line);
  }
}

} // namespace

void say(const std::string& what, const std::string& value) {
  std::printf("%s: %s\n", what.c_str(), value.c_str());
}

void say(const std::string& what, long long value) {
  say(what, std::to_string(value));
}

void report_references(cl_program program) {
  say("  references", Answer(clGetProgramInfo, program, CL_PROGRAM_REFERENCE_COUNT).numbers());
}

void report_program(const Devices& devices, cl_program program, const std::string& title) {
  const auto ask = [&](cl_program_info name) { return Answer(clGetProgramInfo, program, name); };
  say("program", title);
  report_references(program);
  say("  devices", ask(CL_PROGRAM_NUM_DEVICES).numbers());
  say("  source", ask(CL_PROGRAM_SOURCE).digest());
  say("  il", ask(CL_PROGRAM_IL).digest());
  say("  kernels", ask(CL_PROGRAM_NUM_KERNELS).numbers());
  say("  names", ask(CL_PROGRAM_KERNEL_NAMES).text());
  say("  unknown query", ask(0x7fff).numbers());
  // Drivers differ in what they give for a device that was not built for.
  if (ask(CL_PROGRAM_DEVICES).items<cl_device_id>().size() == devices.size()) {
    report_binaries(program);
  }
  for (cl_device_id device : devices) {
    report_build(program, device);
  }
  char too_small = 0;
  say("  short buffer", clGetProgramBuildInfo(program, devices.front(), CL_PROGRAM_BUILD_STATUS, 1,
                                              &too_small, nullptr));
}

void report_kernel(const World& world, const Devices& devices, cl_program program) {
  cl_int error = CL_SUCCESS;
  const example::Kernel kernel(clCreateKernel(program, "compute", &error), clReleaseKernel);
  say("kernel", error);
  if (!kernel) {
    return;
  }
  // A driver may count a kernel once for each device, and the layer cannot tell how often.
  if (devices.size() == 1) {
    report_references(program);
  }
  const auto ask = [&](cl_kernel_info name) { return Answer(clGetKernelInfo, kernel.get(), name); };
  say("  its program", ask(CL_KERNEL_PROGRAM).items<cl_program>().at(0) == program ? 1 : 0);
  say("  name", ask(CL_KERNEL_FUNCTION_NAME).text());
  say("  arguments", ask(CL_KERNEL_NUM_ARGS).numbers());
  say("  attributes", ask(CL_KERNEL_ATTRIBUTES).text());
  const auto argument = [&](cl_kernel_arg_info name) {
    return Answer(clGetKernelArgInfo, kernel.get(), 0, name);
  };
  say("  argument name", argument(CL_KERNEL_ARG_NAME).text());
  say("  argument type", argument(CL_KERNEL_ARG_TYPE_NAME).text());
  say("  argument space", argument(CL_KERNEL_ARG_ADDRESS_QUALIFIER).numbers());
  for (cl_device_id device : devices) {
    for (const cl_kernel_work_group_info name :
         {CL_KERNEL_WORK_GROUP_SIZE, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, CL_KERNEL_LOCAL_MEM_SIZE,
          CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE}) {
      say("  work-group", Answer(clGetKernelWorkGroupInfo, kernel.get(), device, name).numbers());
    }
    run(world, device, kernel.get());
  }
}

void run(const World& world, cl_device_id device, cl_kernel kernel) {
  if (!world.runs_kernels) {
    return;
  }
  cl_int error = CL_SUCCESS;
  const example::Owned<cl_command_queue> queue(
      clCreateCommandQueueWithProperties(world.context, device, nullptr, &error),
      clReleaseCommandQueue);
  example::check(error, "clCreateCommandQueueWithProperties");
  cl_uint values[12] = {};
  const example::Owned<cl_mem> buffer(
      clCreateBuffer(world.context, CL_MEM_READ_WRITE, sizeof values, nullptr, &error),
      clReleaseMemObject);
  cl_mem handle = buffer.get();
  example::check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &handle), "clSetKernelArg");
  const auto launch = [&](std::size_t group_size) {
    const std::size_t size = std::size(values);
    return clEnqueueNDRangeKernel(queue.get(), kernel, 1, nullptr, &size, &group_size, 0, nullptr,
                                  nullptr);
  };
  say("  uneven work-groups", launch(8));
  example::check(launch(4), "clEnqueueNDRangeKernel");
  example::check(clEnqueueReadBuffer(queue.get(), handle, CL_TRUE, 0, sizeof values, values, 0,
                                     nullptr, nullptr),
                 "clEnqueueReadBuffer");
  say("  result", values[11] - 11 == values[0] ? std::to_string(values[0]) : "uneven");
}

} // namespace transcript
