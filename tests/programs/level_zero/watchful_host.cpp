// watchful_host opencl|level_zero FILE: builds SPIR-V on the first device, and prints the state of
// the process that the build may not change. It calls access("build starts") and access("build
// ends") around the build, for strace to see. A third argument has the build unwound instead:
// `cancel` by pthread_cancel(). On OpenCL, `throw` has the callback of a build throw, and
// `throw-in-link` that of a link that fails; `cancel-in-constant` compiles and then sets a
// constant.
#include <CL/cl.h>
#include <level_zero/ze_api.h>

#include <cerrno>
#include <clocale>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>
#include <thread>

#include <dlfcn.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

namespace {

void mark(const char* name) {
  [[maybe_unused]] const int missing = access(name, F_OK);
}

/// ASan takes a frame of its own making for damaged once a cancellation has unwound it.
[[gnu::no_sanitize_address]] void build_with_pending_cancellation(const auto& build, bool& built) {
  pthread_cancel(pthread_self());
  built = build();
  pthread_testcancel();
  built = false;
}

int unwind(const auto& build, const std::string& how) try {
  bool built = false;
  if (how.starts_with("cancel")) {
    std::thread([&] { build_with_pending_cancellation(build, built); }).join();
  } else {
    built = build();
  }
  std::puts(built ? "built" : "failed");
  return 0;
} catch (const std::runtime_error& error) {
  std::puts(error.what());
  return 0;
}

int watch(const auto& build) {
  umask(027);
  std::setlocale(LC_ALL, "C.UTF-8");
  dlerror();
  mark("build starts");
  errno = EDOM;
  const bool built = build();
  const int error = errno;
  mark("build ends");
  std::printf("%s\nerrno %s\numask %o\nlocale %s\ndlerror %s\n", built ? "built" : "failed",
              error == EDOM ? "kept" : "changed", umask(0), std::setlocale(LC_ALL, nullptr),
              dlerror() == nullptr ? "clear" : "set");
  return built ? 0 : 1;
}

void throw_from_callback(cl_program /*program*/, void* /*data*/) {
  throw std::runtime_error("caught");
}

int on_opencl(const std::string& spirv, const std::string& unwinding) {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  clGetPlatformIDs(1, &platform, nullptr);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_program program = clCreateProgramWithIL(context, spirv.data(), spirv.size(), nullptr);
  const auto callback = unwinding.starts_with("throw") ? throw_from_callback : nullptr;
  if (unwinding.find("-in-") != std::string::npos) {
    clCompileProgram(program, 1, &device, "", 0, nullptr, nullptr, nullptr, nullptr);
  }
  const auto build = [&] {
    if (unwinding == "cancel-in-constant") {
      const cl_uint value = 2;
      return clSetProgramSpecializationConstant(program, 1, sizeof value, &value) == CL_SUCCESS;
    }
    if (unwinding == "throw-in-link") {
      const cl_program twice[] = {program, program};
      return clLinkProgram(context, 1, &device, "", 2, twice, callback, nullptr, nullptr) !=
             nullptr;
    }
    return clBuildProgram(program, 1, &device, "", callback, nullptr) == CL_SUCCESS;
  };
  const int status = unwinding.empty() ? watch(build) : unwind(build, unwinding);
  clReleaseProgram(program);
  clReleaseContext(context);
  return status;
}

int on_level_zero(const std::string& spirv, const std::string& unwinding) {
  std::uint32_t one = 1;
  ze_driver_handle_t driver = nullptr;
  ze_device_handle_t device = nullptr;
  ze_context_handle_t context = nullptr;
  const ze_context_desc_t context_descriptor{ZE_STRUCTURE_TYPE_CONTEXT_DESC};
  if (zeInit(0) != ZE_RESULT_SUCCESS || zeDriverGet(&one, &driver) != ZE_RESULT_SUCCESS ||
      zeDeviceGet(driver, &one, &device) != ZE_RESULT_SUCCESS ||
      zeContextCreate(driver, &context_descriptor, &context) != ZE_RESULT_SUCCESS) {
    return 2;
  }
  const ze_module_desc_t descriptor{ZE_STRUCTURE_TYPE_MODULE_DESC, nullptr,
                                    ZE_MODULE_FORMAT_IL_SPIRV, spirv.size(),
                                    reinterpret_cast<const std::uint8_t*>(spirv.data())};
  ze_module_handle_t module = nullptr;
  const auto build = [&] {
    return zeModuleCreate(context, device, &descriptor, &module, nullptr) == ZE_RESULT_SUCCESS;
  };
  const int status = unwinding.empty() ? watch(build) : unwind(build, unwinding);
  if (module != nullptr) {
    zeModuleDestroy(module);
  }
  zeContextDestroy(context);
  return status;
}

} // namespace

int main(int argc, char** argv) {
  if (argc != 3 && argc != 4) {
    return 2;
  }
  std::ifstream file(argv[2], std::ios::binary);
  const std::string spirv(std::istreambuf_iterator<char>(file), {});
  return (argv[1] == std::string("opencl") ? on_opencl : on_level_zero)(spirv,
                                                                        argc == 4 ? argv[3] : "");
}
