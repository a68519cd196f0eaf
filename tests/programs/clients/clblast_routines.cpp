// Runs BLAS routines of CLBlast and checks them on the host. The values are small integers, so
// every sum is exact in whatever order it is taken.
#include "example/session.hpp"

#include <clblast_c.h>

#include <cstdio>
#include <numeric>
#include <stdexcept>

namespace {

using example::check;
using example::Owned;
using Vector = std::vector<float>;

constexpr std::size_t length = 1000;

class Device {
public:
  Device() {
    cl_platform_id platform = nullptr;
    cl_device_id device = nullptr;
    check(clGetPlatformIDs(1, &platform, nullptr), "clGetPlatformIDs");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr), "clGetDeviceIDs");
    cl_int status = CL_SUCCESS;
    context_.reset(clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status));
    check(status, "clCreateContext");
    queue_.reset(clCreateCommandQueueWithProperties(context_.get(), device, nullptr, &status));
    check(status, "clCreateCommandQueueWithProperties");
  }

  cl_command_queue queue() const { return queue_.get(); }

  Owned<cl_mem> upload(Vector values) const {
    cl_int status = CL_SUCCESS;
    Owned<cl_mem> buffer(clCreateBuffer(context_.get(), CL_MEM_COPY_HOST_PTR,
                                        values.size() * sizeof(float), values.data(), &status),
                         clReleaseMemObject);
    check(status, "clCreateBuffer");
    return buffer;
  }

  void expect(const std::string& routine, const Owned<cl_mem>& buffer,
              const Vector& expected) const {
    Vector actual(expected.size());
    check(clEnqueueReadBuffer(queue(), buffer.get(), CL_TRUE, 0, actual.size() * sizeof(float),
                              actual.data(), 0, nullptr, nullptr),
          "clEnqueueReadBuffer");
    if (actual != expected) {
      throw std::runtime_error("wrong result from " + routine);
    }
    std::printf("%s correct\n", routine.c_str());
  }

private:
  Owned<cl_context> context_{nullptr, clReleaseContext};
  Owned<cl_command_queue> queue_{nullptr, clReleaseCommandQueue};
};

void run_routines() {
  Vector x(length);
  Vector y(length);
  Vector sum(length);
  for (std::size_t index = 0; index < length; ++index) {
    x[index] = static_cast<float>(index % 7);
    y[index] = static_cast<float>(index % 11);
    sum[index] = 3 * x[index] + y[index];
  }
  const Device device;
  cl_command_queue queue = device.queue();
  const auto x_buffer = device.upload(x);
  const auto y_buffer = device.upload(y);
  const auto product = device.upload({0});

  check(CLBlastSdot(length, product.get(), 0, x_buffer.get(), 0, 1, y_buffer.get(), 0, 1, &queue,
                    nullptr),
        "CLBlastSdot");
  device.expect("dot", product, {std::inner_product(x.begin(), x.end(), y.begin(), 0.0F)});

  check(CLBlastSaxpy(length, 3, x_buffer.get(), 0, 1, y_buffer.get(), 0, 1, &queue, nullptr),
        "CLBlastSaxpy");
  device.expect("axpy", y_buffer, sum);
}

} // namespace

int main() {
  try {
    run_routines();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "clblast_routines: %s\n", error.what());
    return 1;
  }
}
