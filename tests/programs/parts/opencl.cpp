// parts_opencl STEP...: see steps.hpp, and the table in Client::steps().
#include "example/session.hpp"
#include "steps.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

namespace {

using example::check;

/// Prints the answer to a query as text, or its error.
template <class Function, class... Arguments>
void print_text(Function query, Arguments... arguments) {
  std::size_t size = 0;
  cl_int error = query(arguments..., 0, nullptr, &size);
  std::string text(size, '\0');
  error = error == CL_SUCCESS && size > 0 ? query(arguments..., size, text.data(), nullptr) : error;
  std::printf(" %d '%s'", error, text.c_str());
}

template <class Value, class Function, class... Arguments>
Value ask(Function query, Arguments... arguments) {
  Value value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): some values are handles
  std::printf(" %d", query(arguments..., sizeof value, &value, nullptr));
  return value;
}

template <class Value, class Function, class... Arguments>
void print_number(Function query, Arguments... arguments) {
  const auto value = ask<Value>(query, arguments...);
  std::printf("/%lld", static_cast<long long>(value));
}

class Client {
public:
  Client() {
    cl_platform_id platform = nullptr;
    cl_uint count = 0;
    check(clGetPlatformIDs(1, &platform, nullptr), "clGetPlatformIDs");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count), "clGetDeviceIDs");
    devices_.resize(count);
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices_.data(), nullptr),
          "clGetDeviceIDs");
    context_ = clCreateContext(nullptr, count, devices_.data(), nullptr, nullptr, nullptr);
    chosen_ = devices_;
  }

  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  ~Client() {
    release_program();
    release_kernels();
    clReleaseContext(context_);
  }

  Steps steps() {
    using Value = const std::string&;
    return {{"image", [this](Value file) { program_ = load(image_ = read_file(file)); }},
            {"device", [this](Value index) { chosen_ = {devices_.at(std::stoul(index))}; }},
            {"constant", [this](Value value) { set_constant(program_, std::stoul(value)); }},
            {"build", [this](Value options) { std::printf(" %d", build(program_, options)); }},
            {"link", [this](Value file) { link(read_file(file)); }},
            {"kernel", [this](Value number) { use_kernel(number); }},
            {"all", [this](Value) { create_all(); }},
            {"race", [this](Value) { race(); }},
            {"info", [this](Value) { print_cheap_answers(); }},
            {"references", [this](Value) { print_references(); }},
            {"log", [this](Value) { print_build_text(CL_PROGRAM_BUILD_LOG); }},
            {"binary", [this](Value) { reload_binary(); }},
            {"origin", [this](Value) { print_origin(); }},
            {"release", [this](Value) { release_program(); }},
            {"drop", [this](Value) { release_kernels(); }},
            {"again", [this](Value) { describe(kernels_.back()); }}};
  }

private:
  cl_program load(const std::string& image) const {
    return clCreateProgramWithIL(context_, image.data(), image.size(), nullptr);
  }

  static void set_constant(cl_program program, std::size_t value) {
    const auto word = static_cast<cl_uint>(value);
    check(clSetProgramSpecializationConstant(program, 1, sizeof word, &word), "setting a constant");
  }

  cl_uint chosen_count() const { return static_cast<cl_uint>(chosen_.size()); }

  cl_int build(cl_program program, const std::string& options) const {
    return clBuildProgram(program, chosen_count(), chosen_.data(), options.c_str(), nullptr,
                          nullptr);
  }

  void link(const std::string& library) {
    const cl_program inputs[] = {program_, load(library)};
    for (cl_program input : inputs) {
      check(clCompileProgram(input, chosen_count(), chosen_.data(), "", 0, nullptr, nullptr,
                             nullptr, nullptr),
            "clCompileProgram");
    }
    cl_int error = CL_SUCCESS;
    program_ = clLinkProgram(context_, chosen_count(), chosen_.data(), "", 2, inputs, nullptr,
                             nullptr, &error);
    std::printf(" %d", error);
    std::ranges::for_each(inputs, clReleaseProgram);
  }

  void use_kernel(const std::string& number) {
    cl_int error = CL_SUCCESS;
    cl_kernel kernel = clCreateKernel(program_, kernel_name(number).c_str(), &error);
    std::printf(" %d", error);
    if (kernel != nullptr) {
      describe(kernels_.emplace_back(kernel));
    }
  }

  void describe(cl_kernel kernel) const {
    print_text(clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
    print_text(clGetKernelInfo, kernel, CL_KERNEL_ATTRIBUTES);
    print_number<cl_uint>(clGetKernelInfo, kernel, CL_KERNEL_NUM_ARGS);
    print_text(clGetKernelArgInfo, kernel, 0U, CL_KERNEL_ARG_TYPE_NAME);
    print_number<cl_uint>(clGetKernelArgInfo, kernel, 0U, CL_KERNEL_ARG_ADDRESS_QUALIFIER);
    const bool is_ours = ask<cl_program>(clGetKernelInfo, kernel, CL_KERNEL_PROGRAM) == program_;
    std::printf(is_ours ? " own program" : " other program");
    for (cl_device_id device : chosen_) {
      print_number<std::size_t>(clGetKernelWorkGroupInfo, kernel, device,
                                CL_KERNEL_WORK_GROUP_SIZE);
    }
    if (ask<cl_device_type>(clGetDeviceInfo, chosen_[0], CL_DEVICE_TYPE) == CL_DEVICE_TYPE_CPU) {
      std::printf(" result %u", run(kernel));
    }
  }

  cl_uint run(cl_kernel kernel) const {
    cl_command_queue queue =
        clCreateCommandQueueWithProperties(context_, chosen_[0], nullptr, nullptr);
    cl_uint result = 0;
    cl_mem buffer = clCreateBuffer(context_, CL_MEM_READ_WRITE, sizeof result, nullptr, nullptr);
    const std::size_t items = 1;
    check(clSetKernelArg(kernel, 0, sizeof(cl_mem), static_cast<void*>(&buffer)), "clSetKernelArg");
    check(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items, nullptr, 0, nullptr, nullptr),
          "launching");
    check(
        clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof result, &result, 0, nullptr, nullptr),
        "reading");
    clReleaseMemObject(buffer);
    clReleaseCommandQueue(queue);
    return result;
  }

  void create_all() {
    std::vector<cl_kernel> all(kernel_count);
    cl_uint count = 0;
    std::printf(" %d", clCreateKernelsInProgram(program_, 0, nullptr, &count));
    std::printf("/%u %d", count, clCreateKernelsInProgram(program_, 1, all.data(), nullptr));
    check(clCreateKernelsInProgram(program_, kernel_count, all.data(), nullptr),
          "creating all kernels");
    for (cl_kernel kernel : all) {
      print_text(clGetKernelInfo, kernels_.emplace_back(kernel), CL_KERNEL_FUNCTION_NAME);
    }
  }

  /// Builds four programs on this thread. Two threads then create all kernels of each.
  void race() const {
    std::vector<cl_program> programs;
    for (std::size_t value = 1; value <= 4; ++value) {
      set_constant(programs.emplace_back(load(image_)), value);
      check(build(programs.back(), ""), "clBuildProgram");
    }
    std::atomic<int> created = 0;
    on_threads(2 * programs.size(), [&](std::size_t thread) {
      for (std::size_t index = 0; index < kernel_count; ++index) {
        const std::size_t number = first_kernel + ((index + (5 * thread)) % kernel_count);
        cl_kernel kernel = clCreateKernel(programs[thread / 2],
                                          kernel_name(std::to_string(number)).c_str(), nullptr);
        created += kernel != nullptr && clReleaseKernel(kernel) == CL_SUCCESS ? 1 : 0;
      }
    });
    std::printf(" %d kernels", created.load());
    std::ranges::for_each(programs, clReleaseProgram);
  }

  void print_build_text(cl_program_build_info name) const {
    print_text(clGetProgramBuildInfo, program_, chosen_[0], name);
  }

  /// None of these should need the whole image to be built.
  void print_cheap_answers() const {
    print_number<std::size_t>(clGetProgramInfo, program_, CL_PROGRAM_NUM_KERNELS);
    print_text(clGetProgramInfo, program_, CL_PROGRAM_KERNEL_NAMES);
    print_number<cl_build_status>(clGetProgramBuildInfo, program_, chosen_[0],
                                  CL_PROGRAM_BUILD_STATUS);
    print_number<cl_program_binary_type>(clGetProgramBuildInfo, program_, chosen_[0],
                                         CL_PROGRAM_BINARY_TYPE);
    print_build_text(CL_PROGRAM_BUILD_OPTIONS);
    print_number<cl_uint>(clGetProgramInfo, program_, CL_PROGRAM_NUM_DEVICES);
  }

  void print_references() const {
    print_number<cl_uint>(clGetProgramInfo, program_, CL_PROGRAM_REFERENCE_COUNT);
  }

  void print_origin() const {
    std::size_t size = 0;
    const cl_int error = clGetProgramInfo(program_, CL_PROGRAM_IL, 0, nullptr, &size);
    std::printf(" %d %s", error, size == image_.size() ? "the image" : "not the image");
    print_text(clGetProgramInfo, program_, CL_PROGRAM_SOURCE);
  }

  /// Makes a program of the first device's binary, and counts its kernels.
  void reload_binary() const {
    std::vector<std::size_t> sizes(devices_.size());
    check(clGetProgramInfo(program_, CL_PROGRAM_BINARY_SIZES, sizes.size() * sizeof sizes[0],
                           sizes.data(), nullptr),
          "asking for sizes");
    std::vector<unsigned char> binary(sizes[0]);
    std::vector<unsigned char*> places(sizes.size());
    places[0] = binary.data();
    check(clGetProgramInfo(program_, CL_PROGRAM_BINARIES, places.size() * sizeof places[0],
                           static_cast<void*>(places.data()), nullptr),
          "asking for binaries");
    const unsigned char* bytes = binary.data();
    cl_program copy = clCreateProgramWithBinary(context_, 1, devices_.data(), sizes.data(), &bytes,
                                                nullptr, nullptr);
    check(clBuildProgram(copy, 1, devices_.data(), "", nullptr, nullptr), "loading the binary");
    print_number<std::size_t>(clGetProgramInfo, copy, CL_PROGRAM_NUM_KERNELS);
    clReleaseProgram(copy);
  }

  void release_program() {
    if (!std::exchange(is_released_, true)) {
      clReleaseProgram(program_);
    }
  }

  void release_kernels() { std::ranges::for_each(std::exchange(kernels_, {}), clReleaseKernel); }

  std::vector<cl_device_id> devices_;
  /// The devices that the next build or link is for.
  std::vector<cl_device_id> chosen_;
  cl_context context_ = nullptr;
  std::string image_;
  cl_program program_ = nullptr;
  bool is_released_ = false;
  std::vector<cl_kernel> kernels_;
};

} // namespace

int main(int argc, char** argv) {
  try {
    play(Client().steps(), {argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "parts_opencl: %s\n", error.what());
    return 1;
  }
}
