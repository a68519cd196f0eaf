// Prints all that an OpenCL driver says in one scenario. A cache that cannot be told from the
// driver leaves the same transcript.
#include "scenarios.hpp"

#include <cstdio>
#include <fstream>
#include <iterator>
#include <stdexcept>

int main(int argc, char** argv) try {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() != 3) {
    throw std::runtime_error("usage: opencl_transcript SCENARIO run|build-only FILE.spv");
  }
  std::ifstream spirv(arguments[2], std::ios::binary);
  transcript::World world{.runs_kernels = arguments[1] == "run",
                          .spirv = {std::istreambuf_iterator<char>(spirv), {}}};
  example::check(clGetPlatformIDs(1, &world.platform, nullptr), "clGetPlatformIDs");
  cl_uint count = 0;
  example::check(clGetDeviceIDs(world.platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count),
                 "clGetDeviceIDs");
  world.devices.resize(count);
  clGetDeviceIDs(world.platform, CL_DEVICE_TYPE_ALL, count, world.devices.data(), nullptr);
  const example::Owned<cl_context> context(
      clCreateContext(nullptr, count, world.devices.data(), nullptr, nullptr, nullptr),
      clReleaseContext);
  world.context = context.get();

  transcript::Scenarios all = transcript::scenarios();
  all.merge(transcript::second_tries());
  all.merge(transcript::launches());
  all.at(arguments[0])(world);
  return 0;
} catch (const std::exception& error) {
  std::printf("%s\n", error.what());
  return 1;
}
