// lookup ROUNDS: what it costs to fetch a kernel that is in memory, among 1,000, and to let go of
// it again. It uses the first OpenCL device.
#include <syclcache/syclcache.h>
#include <syclcache/syclcache.hpp>

#include <CL/cl.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <random>

extern "C" std::size_t allocations_of_this_thread();

namespace {

using Names = std::vector<std::string>;

constexpr int kernel_count = 1000;

/// As DPC++ names the lambdas of one function. They differ only in the middle.
Names kernel_names() {
  Names names;
  for (int index = 0; index < kernel_count; ++index) {
    names.push_back("_ZTSZZN11application6solver4stepEvENKUlRN4sycl3_V17handlerEE" +
                    std::to_string(index) + "_clES4_EUlNS2_7nd_itemILi3EEEE_");
  }
  return names;
}

/// Each round fetches every kernel once, and the figure is that of the median round.
template <class Fetch>
void measure(const char* title, const Names& names, int rounds, const Fetch& fetch) {
  using Clock = std::chrono::steady_clock;
  std::vector<std::chrono::duration<double, std::nano>> times(rounds);
  const std::size_t before = allocations_of_this_thread();
  for (auto& time : times) {
    const auto start = Clock::now();
    for (const std::string& name : names) {
      fetch(name);
    }
    time = (Clock::now() - start) / static_cast<double>(names.size());
  }
  const std::size_t allocations = allocations_of_this_thread() - before;
  std::ranges::sort(times);
  std::printf("%s: %.0f ns, %zu allocations in %zu calls\n", title, times[rounds / 2].count(),
              allocations, names.size() * rounds);
}

void check(syclcache_status status) {
  if (status != SYCLCACHE_SUCCESS) {
    throw std::runtime_error(syclcache_last_message());
  }
}

void measure_cpp(cl_context opencl, const std::string& source, const Names& names, int rounds) {
  syclcache::registry images;
  images.register_image(
      {.bytes = source, .format = syclcache::image_format::source, .kernels = names});
  const syclcache::context context(images, opencl);
  const auto fetch = [&](const std::string& name) { context.get_kernel(name); };
  measure("first fetch", names, 1, fetch);
  measure("C++, in memory", names, rounds, fetch);
}

void measure_c(cl_context opencl, const std::string& source, const Names& names, int rounds) {
  std::vector<const char*> listed(names.size());
  std::ranges::transform(names, listed.begin(), &std::string::c_str);
  const syclcache_image_description description = {.struct_size = sizeof description,
                                                   .bytes = source.data(),
                                                   .size = source.size(),
                                                   .format = SYCLCACHE_FORMAT_SOURCE,
                                                   .kernels = listed.data(),
                                                   .kernel_count = listed.size()};
  syclcache_registry* images = nullptr;
  syclcache_context* context = nullptr;
  check(syclcache_registry_create(&images));
  check(syclcache_register_image(images, &description, nullptr));
  check(syclcache_context_create_opencl(images, opencl, nullptr, 0, &context));
  const auto fetch = [&](const std::string& name) {
    syclcache_kernel* kernel = nullptr;
    check(syclcache_context_get_kernel(context, name.c_str(), nullptr, &kernel));
    syclcache_kernel_release(kernel);
  };
  std::ranges::for_each(names, fetch);
  measure("C, in memory", names, rounds, fetch);
  syclcache_context_release(context);
  syclcache_registry_release(images);
}

} // namespace

int main(int argc, char** argv) try {
  const int rounds = argc == 2 ? std::stoi(argv[1]) : 0;
  if (rounds <= 0) {
    throw std::runtime_error("usage: benchmark_lookup ROUNDS");
  }
  // Locks and reference counts are cheaper in a process that has never had a second thread.
  std::async(std::launch::async, [] {}).wait();

  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  char device_name[256] = {};
  if (clGetPlatformIDs(1, &platform, nullptr) != CL_SUCCESS ||
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr) != CL_SUCCESS) {
    throw std::runtime_error("there is no OpenCL device; install pocl-opencl-icd");
  }
  clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof device_name - 1, device_name, nullptr);
  cl_context opencl = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);

  Names names = kernel_names();
  std::string source;
  for (const std::string& name : names) {
    source += "kernel void " + name + "(global uint* out) { *out = 1; }\n";
  }
  std::printf("%d kernels with names of up to %zu characters, on %s\n", kernel_count,
              names.back().size(), device_name);
  std::ranges::shuffle(names, std::minstd_rand());
  measure_cpp(opencl, source, names, rounds);
  measure_c(opencl, source, names, rounds);
  clReleaseContext(opencl);
} catch (const std::exception& error) {
  std::fprintf(stderr, "benchmark_lookup: %s\n", error.what());
  return 1;
}
