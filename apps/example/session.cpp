#include "example/session.hpp"

#include <fstream>
#include <iterator>
#include <stdexcept>

namespace example {
namespace {

/// Calls a clGet...Info function once for the size of a string, and again for the string.
template <class Function, class... Arguments>
std::string query_text(Function function, const char* call, Arguments... arguments) {
  std::size_t size = 0;
  check(function(arguments..., 0, nullptr, &size), call);
  std::vector<char> text(size + 1);
  check(function(arguments..., size, text.data(), nullptr), call);
  return text.data();
}

} // namespace

void check(cl_int status, const char* call) {
  if (status != CL_SUCCESS) {
    throw std::runtime_error(call + (" failed with " + std::to_string(status)));
  }
}

Session::Session() {
  cl_platform_id platform = nullptr;
  check(clGetPlatformIDs(1, &platform, nullptr), "clGetPlatformIDs");
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device_, nullptr), "clGetDeviceIDs");
  cl_int status = CL_SUCCESS;
  context_.reset(clCreateContext(nullptr, 1, &device_, nullptr, nullptr, &status));
  check(status, "clCreateContext");
}

std::string Session::device_name() const {
  return query_text(clGetDeviceInfo, "clGetDeviceInfo", device_, CL_DEVICE_NAME);
}

Program Session::load(const std::string& path) const {
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    throw std::runtime_error("cannot open " + path);
  }
  const std::string content(std::istreambuf_iterator<char>(file), {});
  const char* bytes = content.data();
  const std::size_t size = content.size();
  cl_int status = CL_SUCCESS;
  Program program(path.ends_with(".spv")
                      ? clCreateProgramWithIL(context_.get(), bytes, size, &status)
                      : clCreateProgramWithSource(context_.get(), 1, &bytes, &size, &status),
                  clReleaseProgram);
  check(status, "creating the program");
  return program;
}

void Session::build(const Program& program, const std::string& options) const {
  const cl_int status =
      clBuildProgram(program.get(), 1, &device_, options.c_str(), nullptr, nullptr);
  if (status != CL_SUCCESS) {
    throw std::runtime_error("clBuildProgram failed with " + std::to_string(status) + "\n" +
                             build_log(program));
  }
}

std::string Session::build_log(const Program& program) const {
  return query_text(clGetProgramBuildInfo, "clGetProgramBuildInfo", program.get(), device_,
                    CL_PROGRAM_BUILD_LOG);
}

std::vector<std::uint32_t> Session::run(const Kernel& kernel, std::size_t work_items) const {
  std::vector<std::uint32_t> values(work_items);
  const std::size_t size = work_items * sizeof(std::uint32_t);
  cl_int status = CL_SUCCESS;
  const Owned<cl_command_queue> queue(
      clCreateCommandQueueWithProperties(context_.get(), device_, nullptr, &status),
      clReleaseCommandQueue);
  check(status, "clCreateCommandQueueWithProperties");
  const Owned<cl_mem> buffer(
      clCreateBuffer(context_.get(), CL_MEM_WRITE_ONLY, size, nullptr, &status),
      clReleaseMemObject);
  check(status, "clCreateBuffer");

  cl_mem argument = buffer.get();
  check(clSetKernelArg(kernel.get(), 0, sizeof(cl_mem), &argument), "clSetKernelArg");
  check(clEnqueueNDRangeKernel(queue.get(), kernel.get(), 1, nullptr, &work_items, nullptr, 0,
                               nullptr, nullptr),
        "clEnqueueNDRangeKernel");
  check(clEnqueueReadBuffer(queue.get(), argument, CL_TRUE, 0, size, values.data(), 0, nullptr,
                            nullptr),
        "clEnqueueReadBuffer");
  return values;
}

Kernel create_kernel(const Program& program, const std::string& name) {
  cl_int status = CL_SUCCESS;
  Kernel kernel(clCreateKernel(program.get(), name.c_str(), &status), clReleaseKernel);
  check(status, "clCreateKernel");
  return kernel;
}

} // namespace example
