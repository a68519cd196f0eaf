// waiting_host API PLUGIN FILE: starts the driver of `opencl` or `level_zero`, and opens the
// plug-in. A thread of its constructor then loads the GPU binary in FILE. A compile would hang in
// the driver.
#include "../parts/steps.hpp"

#include <CL/cl.h>
#include <dlfcn.h>
#include <level_zero/ze_api.h>

namespace {

std::function<int()> load_binary;
std::string code;

void start_opencl() {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  clGetPlatformIDs(1, &platform, nullptr);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  load_binary = [=] {
    const std::size_t size = code.size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(code.data());
    cl_program program =
        clCreateProgramWithBinary(context, 1, &device, &size, &bytes, nullptr, nullptr);
    return clBuildProgram(program, 0, nullptr, "", nullptr, nullptr) + clReleaseProgram(program);
  };
}

void start_level_zero() {
  std::uint32_t one = 1;
  ze_driver_handle_t driver = nullptr;
  ze_device_handle_t device = nullptr;
  ze_context_handle_t context = nullptr;
  const ze_context_desc_t wanted{.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC};
  zeInit(0);
  zeDriverGet(&one, &driver);
  zeDeviceGet(driver, &one, &device);
  zeContextCreate(driver, &wanted, &context);
  load_binary = [=] {
    const ze_module_desc_t descriptor{.stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
                                      .format = ZE_MODULE_FORMAT_NATIVE,
                                      .inputSize = code.size(),
                                      .pInputModule =
                                          reinterpret_cast<const std::uint8_t*>(code.data())};
    ze_module_handle_t module = nullptr;
    const ze_result_t result = zeModuleCreate(context, device, &descriptor, &module, nullptr);
    return static_cast<int>(result != ZE_RESULT_SUCCESS ? result : zeModuleDestroy(module));
  };
}

} // namespace

extern "C" [[gnu::visibility("default")]] void* work_for_plugin(void* /*unused*/) {
  std::printf("status %d\n", load_binary());
  return nullptr;
}

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  arguments.at(0) == "opencl" ? start_opencl() : start_level_zero();
  code = read_file(arguments.at(2));
  return dlopen(arguments[1].c_str(), RTLD_NOW) != nullptr ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "waiting_host: %s\n", error.what());
  return 1;
}
