// Makes an OpenCL program of a binary, builds it, and prints all that the driver says about it.
// That must not depend on where the code came from.
#include <CL/cl.h>

#include <cstdio>
#include <fstream>
#include <iterator>
#include <map>
#include <stdexcept>
#include <string>

namespace {

constexpr char usage[] = R"(usage: binary_client FILE [NAME VALUE]...
  options TEXT     build options
  device NUMBER    which device of the context, which has them all, gets the binary
  il yes           passes the binary as intermediate language
  also FILE        the binary for the device after that one
  constant VALUE   sets specialization constant 1
  kernel NAME      creates only this kernel, and asks nothing
  builds COUNT     how often the program is built
  compile yes      compiles the program after the builds, and asks for its type and a kernel
  log no           leaves the log out
  save FILE        writes the binary that results)";

std::map<std::string, std::string> arguments = {{"device", "0"}, {"builds", "1"}};

void check(cl_int error, const std::string& step) {
  if (error != CL_SUCCESS) {
    throw std::runtime_error(step + " failed with error " + std::to_string(error));
  }
}

std::string read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

/// Returns the answer to a query, or its error in words.
template <class Function, class... Arguments>
std::string ask(Function function, Arguments... leading) {
  std::size_t size = 0;
  cl_int error = function(leading..., 0, nullptr, &size);
  std::string answer(size, '\0');
  if (error == CL_SUCCESS && size > 0) {
    error = function(leading..., size, answer.data(), nullptr);
  }
  return error == CL_SUCCESS ? answer : "error " + std::to_string(error);
}

void describe(cl_program program, cl_device_id device) {
  const auto of_program = [&](cl_program_info name) {
    return ask(clGetProgramInfo, program, name);
  };
  const auto of_build = [&](cl_program_build_info name) {
    return ask(clGetProgramBuildInfo, program, device, name);
  };
  std::printf("status %d, type %d, %d devices, source of %zu bytes, IL of %zu bytes\n",
              of_build(CL_PROGRAM_BUILD_STATUS)[0], of_build(CL_PROGRAM_BINARY_TYPE)[0],
              of_program(CL_PROGRAM_NUM_DEVICES)[0], of_program(CL_PROGRAM_SOURCE).size(),
              of_program(CL_PROGRAM_IL).size());
  std::printf("options '%s'\n", of_build(CL_PROGRAM_BUILD_OPTIONS).c_str());
  if (arguments["log"].empty()) {
    std::printf("log '%s'\n", of_build(CL_PROGRAM_BUILD_LOG).c_str());
  }
}

void describe_kernels(cl_program program) {
  std::printf("kernels %s\n", ask(clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES).c_str());
  cl_kernel kernels[64];
  cl_uint count = 0;
  check(clCreateKernelsInProgram(program, 64, kernels, &count), "creating all kernels");
  std::printf("%u created\n", count);
  for (cl_uint index = 0; index < count; ++index) {
    cl_program owner = nullptr;
    clGetKernelInfo(kernels[index], CL_KERNEL_PROGRAM, sizeof(cl_program), &owner, nullptr);
    check(owner == program ? clReleaseKernel(kernels[index]) : CL_INVALID_PROGRAM, "a kernel");
  }
}

void save(cl_program program) {
  std::size_t size = 0;
  check(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr), "size");
  std::string binary(size, '\0');
  char* address = binary.data();
  check(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof address, &address, nullptr), "read");
  std::ofstream(arguments["save"], std::ios::binary) << binary;
}

void run(const std::string& path) {
  cl_platform_id platform = nullptr;
  cl_device_id all[4];
  cl_uint count = 0;
  check(clGetPlatformIDs(1, &platform, nullptr), "listing platforms");
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 4, all, &count), "listing devices");
  cl_int error = CL_SUCCESS;
  cl_context context = clCreateContext(nullptr, count, all, nullptr, nullptr, &error);
  check(error, "creating a context");

  const cl_device_id* devices = &all[std::stoi(arguments["device"])];
  const std::string binaries[] = {read_file(path), read_file(arguments["also"])};
  const std::size_t sizes[] = {binaries[0].size(), binaries[1].size()};
  const unsigned char* addresses[] = {reinterpret_cast<const unsigned char*>(binaries[0].data()),
                                      reinterpret_cast<const unsigned char*>(binaries[1].data())};
  cl_program program = arguments["il"].empty()
                           ? clCreateProgramWithBinary(context, binaries[1].empty() ? 1 : 2,
                                                       devices, sizes, addresses, nullptr, &error)
                           : clCreateProgramWithIL(context, addresses[0], sizes[0], &error);
  check(error, "creating the program");
  describe(program, *devices);
  if (!arguments["constant"].empty()) {
    const int value = std::stoi(arguments["constant"]);
    check(clSetProgramSpecializationConstant(program, 1, sizeof value, &value), "the constant");
  }
  for (int build = 0; build < std::stoi(arguments["builds"]); ++build) {
    check(clBuildProgram(program, 0, nullptr, arguments["options"].c_str(), nullptr, nullptr),
          "the build");
  }
  if (!arguments["compile"].empty()) {
    error = clCompileProgram(program, 0, nullptr, "", 0, nullptr, nullptr, nullptr, nullptr);
    cl_program_binary_type type = 0;
    clGetProgramBuildInfo(program, *devices, CL_PROGRAM_BINARY_TYPE, sizeof type, &type, nullptr);
    std::printf("compile %d, type %u, ", error, type);
    clCreateKernel(program, "compute", &error);
    std::printf("kernel %d\n", error);
  } else if (!arguments["kernel"].empty()) {
    cl_kernel kernel = clCreateKernel(program, arguments["kernel"].c_str(), &error);
    check(error, "creating the kernel");
    clReleaseKernel(kernel);
  } else {
    describe(program, *devices);
    describe_kernels(program);
  }
  if (!arguments["save"].empty()) {
    save(program);
  }
  clReleaseProgram(program);
  clReleaseContext(context);
}

} // namespace

int main(int argc, char** argv) try {
  if (argc % 2 != 0) {
    throw std::runtime_error(usage);
  }
  for (int index = 2; index < argc; index += 2) {
    arguments[argv[index]] = argv[index + 1];
  }
  run(argv[1]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "binary_client: %s\n", error.what());
  return 1;
}
