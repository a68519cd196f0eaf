// The C++ interface on OpenCL: registers an image, fetches its kernel by name, and runs it.
#include <syclcache/syclcache.hpp>

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#include <array>
#include <cstdio>

namespace {

constexpr char source[] = R"(
kernel void square(global uint* out) {
  const uint item = get_global_id(0);
  out[item] = item * item;
})";

void check(cl_int status, const char* call) {
  if (status != CL_SUCCESS) {
    throw std::runtime_error(call + (" failed with " + std::to_string(status)));
  }
}

template <class Object>
auto own(Object* handle, cl_int (*release)(Object*), const char* call) {
  if (!handle) {
    throw std::runtime_error(call + std::string(" failed"));
  }
  return std::unique_ptr<Object, decltype(release)>(handle, release);
}

void run_example() {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  check(clGetPlatformIDs(1, &platform, nullptr), "clGetPlatformIDs");
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr), "clGetDeviceIDs");
  const auto opencl = own(clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr),
                          clReleaseContext, "clCreateContext");

  syclcache::registry images;
  images.register_image(
      {.bytes = source, .format = syclcache::image_format::source, .kernels = {"square"}});
  const syclcache::context context(images, opencl.get());

  // From memory, or else from the cache on disk, or else from the compiler.
  const syclcache::kernel square = context.get_kernel("square");

  std::array<cl_uint, 1024> values{};
  const std::size_t count = values.size();
  const auto queue = own(clCreateCommandQueueWithProperties(opencl.get(), device, nullptr, nullptr),
                         clReleaseCommandQueue, "clCreateCommandQueueWithProperties");
  const auto buffer =
      own(clCreateBuffer(opencl.get(), CL_MEM_WRITE_ONLY, sizeof values, nullptr, nullptr),
          clReleaseMemObject, "clCreateBuffer");
  cl_mem out = buffer.get();
  {
    syclcache::kernel_lock lock(square);
    lock.set_argument(0, sizeof(cl_mem), &out);
    check(clEnqueueNDRangeKernel(queue.get(), square.opencl(), 1, nullptr, &count, nullptr, 0,
                                 nullptr, nullptr),
          "clEnqueueNDRangeKernel");
  }
  check(clEnqueueReadBuffer(queue.get(), out, CL_TRUE, 0, sizeof values, values.data(), 0, nullptr,
                            nullptr),
        "clEnqueueReadBuffer");

  for (cl_uint item = 0; item < count; ++item) {
    if (values[item] != item * item) {
      throw std::runtime_error("wrong result for work-item " + std::to_string(item));
    }
  }
  std::printf("%zu results correct\n", count);
}

} // namespace

int main() {
  try {
    run_example();
    return 0;
  } catch (const syclcache::error& error) {
    std::fprintf(stderr, "library_opencl: %s\n%s", error.what(), error.build_log().c_str());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "library_opencl: %s\n", error.what());
  }
  return 1;
}
