// loaders_client STEP...: a program that is linked to no OpenCL loader, opens several, and hands
// its objects from one to another. See ../parts/steps.hpp, and the table in Client::steps().
// Kernels follow opencl_client.cpp's convention.
#include "../parts/steps.hpp"

#include <array>

#include <CL/cl.h>
#include <dlfcn.h>

#define CALL(name) find<decltype(&(name))>(#name)

namespace {

void check(cl_int code) {
  if (code != CL_SUCCESS) {
    throw std::runtime_error("OpenCL error " + std::to_string(code));
  }
}

class Client {
public:
  Steps steps() {
    using Value = const std::string&;
    return {{"open", [this](Value file) { open(file, RTLD_LOCAL); }},
            {"deep", [this](Value file) { open(file, RTLD_DEEPBIND); }},
            {"use", [this](Value number) { loader_ = loaders_.at(std::stoi(number)); }},
            {"close", [this](Value) { dlclose(loader_); }},
            {"platforms", [this](Value) { print_platforms(); }},
            {"context", [this](Value) { create_context(); }},
            {"source", [this](Value file) { create_program(read_file(file)); }},
            {"build", [this](Value options) { build(options, nullptr); }},
            {"build-calling", [this](Value number) { build_with_callback(std::stoi(number)); }},
            {"run", [this](Value) { run(); }},
            {"release", [this](Value) { check(CALL(clReleaseProgram)(program_)); }}};
  }

private:
  template <class Function>
  Function find(const char* name) const {
    return reinterpret_cast<Function>(dlsym(loader_, name));
  }

  void open(const std::string& file, int flags) {
    loader_ = loaders_.emplace_back(dlopen(file.c_str(), RTLD_NOW | flags));
    if (loader_ == nullptr) {
      throw std::runtime_error(dlerror());
    }
  }

  std::vector<cl_platform_id> platforms() const {
    constexpr cl_uint capacity = 16;
    std::vector<cl_platform_id> found(capacity);
    cl_uint count = 0;
    check(CALL(clGetPlatformIDs)(capacity, found.data(), &count));
    found.resize(count);
    return found;
  }

  void print_platforms() const {
    for (cl_platform_id platform : platforms()) {
      std::array<char, 256> name{};
      check(CALL(clGetPlatformInfo)(platform, CL_PLATFORM_NAME, name.size(), name.data(), nullptr));
      std::printf(" '%s'", name.data());
    }
  }

  void create_context() {
    cl_int code = CL_SUCCESS;
    check(CALL(clGetDeviceIDs)(platforms().at(0), CL_DEVICE_TYPE_ALL, 1, &device_, nullptr));
    context_ = CALL(clCreateContext)(nullptr, 1, &device_, nullptr, nullptr, &code);
    check(code);
  }

  void create_program(const std::string& source) {
    cl_int code = CL_SUCCESS;
    const char* text = source.c_str();
    program_ = CALL(clCreateProgramWithSource)(context_, 1, &text, nullptr, &code);
    check(code);
  }

  void build(const std::string& options, void (*callback)(cl_program, void*)) {
    check(CALL(clBuildProgram)(program_, 0, nullptr, options.c_str(), callback,
                               callback != nullptr ? this : nullptr));
  }

  /// The callback calls through another loader, which stays the one in use.
  void build_with_callback(int number) {
    callbacks_loader_ = loaders_.at(number);
    build("", [](cl_program, void* data) {
      auto& client = *static_cast<Client*>(data);
      client.loader_ = client.callbacks_loader_;
      client.print_source_size();
    });
  }

  void print_source_size() const {
    std::size_t size = 0;
    const cl_int code = CALL(clGetProgramInfo)(program_, CL_PROGRAM_SOURCE, 0, nullptr, &size);
    std::printf(" %d, source of %zu", code, size);
  }

  void run() const {
    cl_int code = CL_SUCCESS;
    cl_kernel kernel = CALL(clCreateKernel)(program_, "compute", &code);
    check(code);
    cl_program owner = nullptr;
    check(CALL(clGetKernelInfo)(kernel, CL_KERNEL_PROGRAM, sizeof(cl_program),
                                static_cast<void*>(&owner), nullptr));
    cl_command_queue queue =
        CALL(clCreateCommandQueueWithProperties)(context_, device_, nullptr, &code);
    cl_uint result = 0;
    cl_mem buffer =
        CALL(clCreateBuffer)(context_, CL_MEM_WRITE_ONLY, sizeof result, nullptr, &code);
    const std::size_t one = 1;
    check(CALL(clSetKernelArg)(kernel, 0, sizeof(cl_mem), static_cast<void*>(&buffer)));
    check(CALL(clEnqueueNDRangeKernel)(queue, kernel, 1, nullptr, &one, nullptr, 0, nullptr,
                                       nullptr));
    check(CALL(clEnqueueReadBuffer)(queue, buffer, CL_TRUE, 0, sizeof result, &result, 0, nullptr,
                                    nullptr));
    std::printf(" result %u of %s program", result, owner == program_ ? "its own" : "another");
    CALL(clReleaseMemObject)(buffer);
    CALL(clReleaseCommandQueue)(queue);
    CALL(clReleaseKernel)(kernel);
  }

  std::vector<void*> loaders_;
  void* loader_ = nullptr;
  void* callbacks_loader_ = nullptr;
  cl_device_id device_ = nullptr;
  cl_context context_ = nullptr;
  cl_program program_ = nullptr;
};

} // namespace

int main(int argc, char** argv) {
  try {
    play(Client().steps(), {argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "loaders_client: %s\n", error.what());
    return 1;
  }
}
