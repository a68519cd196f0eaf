// Takes one file from OpenCL's start to the end of its build, a step at a time, and runs nothing.
#include <CL/cl.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <map>
#include <stdexcept>
#include <string>

#include <unistd.h>

namespace {

constexpr char usage[] = R"(usage: audit_client FILE.cl|FILE.spv [NAME VALUE]...
  options TEXT   build options
  link yes       compile and link apart
  binary yes     ask for the binary at the end
  during STEP    one of platform, devices, context, queue and build, for the time of which...
  set NAME=VALUE   this variable is set
  enter FOLDER     or this is the working folder)";

std::map<std::string, std::string> arguments;

void check(cl_int error, const std::string& step) {
  if (error != CL_SUCCESS) {
    throw std::runtime_error(step + " failed with error " + std::to_string(error));
  }
}

template <class Action>
void step(const std::string& name, const Action& action) {
  const bool is_chosen = arguments["during"] == name;
  const std::string& setting = arguments["set"];
  const std::string variable = setting.substr(0, setting.find('='));
  if (is_chosen && !setting.empty()) {
    ::setenv(variable.c_str(), setting.substr(variable.size() + 1).c_str(), 1);
  }
  const bool has_entered = is_chosen && ::chdir(arguments["enter"].c_str()) == 0;
  cl_int error = CL_SUCCESS;
  action(error);
  check(error, name);
  if (is_chosen) {
    ::unsetenv(variable.c_str());
  }
  if (has_entered && ::chdir("..") != 0) {
    throw std::runtime_error("cannot go back");
  }
}

void build(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  const std::string input{std::istreambuf_iterator<char>(file), {}};
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  cl_context context = nullptr;
  cl_program program = nullptr;
  step("platform", [&](cl_int& error) { error = clGetPlatformIDs(1, &platform, nullptr); });
  step("devices", [&](cl_int& error) {
    error = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
  });
  step("context", [&](cl_int& error) {
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &error);
  });
  step("queue", [&](cl_int& error) {
    clCreateCommandQueueWithProperties(context, device, nullptr, &error);
  });
  step("program", [&](cl_int& error) {
    const char* text = input.c_str();
    program = path.ends_with(".spv")
                  ? clCreateProgramWithIL(context, text, input.size(), &error)
                  : clCreateProgramWithSource(context, 1, &text, nullptr, &error);
  });
  step("build", [&](cl_int& error) {
    const char* options = arguments["options"].c_str();
    if (arguments["link"].empty()) {
      error = clBuildProgram(program, 1, &device, options, nullptr, nullptr);
      return;
    }
    check(clCompileProgram(program, 1, &device, options, 0, nullptr, nullptr, nullptr, nullptr),
          "compile");
    program = clLinkProgram(context, 1, &device, "", 1, &program, nullptr, nullptr, &error);
  });
  std::size_t size = 0;
  if (!arguments["binary"].empty()) {
    check(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr),
          "binary");
  }
  char text[4096] = "";
  check(clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, sizeof text, text, nullptr), "names");
  cl_int error = CL_SUCCESS;
  cl_kernel kernel = clCreateKernel(program, text, &error);
  check(error, "kernel");
  clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE,
                           sizeof size, &size, nullptr);
  std::printf("%s, width %zu", text, size);
  clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, sizeof text, text, nullptr);
  std::printf(", options '%s'\n", text);
}

} // namespace

int main(int argc, char** argv) try {
  if (argc % 2 != 0) {
    throw std::runtime_error(usage);
  }
  for (int index = 2; index < argc; index += 2) {
    arguments[argv[index]] = argv[index + 1];
  }
  build(argv[1]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "audit_client: %s\n", error.what());
  return 1;
}
