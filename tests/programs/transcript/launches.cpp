#include "scenarios.hpp"
#include "steps.hpp"

#include <CL/cl_ext.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

namespace transcript {
namespace {

using example::check;
using example::Owned;

/// Prints whether launches are accepted, and does not wait for them. Nothing is released, since
/// that would wait too.
void say_launches(const World& world, const Program& program, const std::string& title) {
  report_program(world.devices, program.get(), title);
  clRetainProgram(program.get());
  cl_kernel kernel = example::create_kernel(program, "compute").release();
  cl_mem buffer = clCreateBuffer(world.context, CL_MEM_READ_WRITE, 64, nullptr, nullptr);
  check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer), "clSetKernelArg");
  for (cl_device_id device : world.devices) {
    cl_command_queue queue =
        clCreateCommandQueueWithProperties(world.context, device, nullptr, nullptr);
    const auto launch = [&](std::size_t group_size) {
      const std::size_t size = 12;
      return clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &size, &group_size, 0, nullptr,
                                    nullptr);
    };
    say(title + ", even", launch(4));
    say(title + ", uneven", launch(8));
  }
}

/// A simulated GPU never finishes a launch, and its driver would wait for that at exit.
[[noreturn]] void leave() {
  std::fflush(stdout);
  std::_Exit(0);
}

Program object_of(const World& world, const std::string& source, const std::string& options) {
  Program object = from_source(world, source);
  check(compile(object, options.c_str()), "clCompileProgram");
  return object;
}

Program caller_for(const World& world, const std::string& standard) {
  return object_of(world, std::string("uint add(uint x);") + compute_source,
                   "-DN=add(1) " + standard);
}

Program callee_for(const World& world, const std::string& standard) {
  return object_of(world, "uint add(uint x) { return x + 1; }", standard);
}

void standards(World& world) {
  const Program built = from_source(
      world, std::string("global uint offset = 3; global uint zeros[5];") + compute_source);
  check(build(built, "-cl-std=CL2.0 -DN=offset+++zeros[offset]++"), "clBuildProgram");
  say_launches(world, built, "built");

  const Program caller = caller_for(world, "-cl-std=CL3.0");
  const Program callee = callee_for(world, "-cl-std=CL2.0");
  say_launches(world, link(world, "", {caller.get(), callee.get()}), "linked");
  const Program library = link(world, "-create-library", {callee.get()});
  say_launches(world, link(world, "", {caller.get(), library.get()}), "with a library");
  const Program old = callee_for(world, "-cl-std=CL1.2");
  say_launches(world, link(world, "", {caller.get(), old.get()}), "with an old object");
  leave();
}

/// The objects are those of `standards`, and the link is a new one.
void standards_relinked(World& world) {
  const Program caller = caller_for(world, "-cl-std=CL3.0");
  const Program callee = callee_for(world, "-cl-std=CL2.0");
  say_launches(world, link(world, "", {callee.get(), caller.get()}), "linked");
  leave();
}

template <class Function>
Function* extension(const World& world, const char* name) {
  return reinterpret_cast<Function*>(
      clGetExtensionFunctionAddressForPlatform(world.platform, name));
}

/// Runs a kernel that writes one number, in each way that Intel's CPU runtime has.
class Counting {
public:
  Counting(const World& world, cl_device_id device)
      : world_(world),
        queue_(clCreateCommandQueueWithProperties(world.context, device, nullptr, nullptr),
               clReleaseCommandQueue),
        number_(static_cast<cl_uint*>(clSVMAlloc(
            world.context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, sizeof(cl_uint), 0))) {
  }
  Counting(const Counting&) = delete;
  Counting& operator=(const Counting&) = delete;
  ~Counting() { clSVMFree(world_.context, number_); }

  void prepare(cl_kernel kernel) const {
    check(clSetKernelArgSVMPointer(kernel, 0, number_), "clSetKernelArgSVMPointer");
  }

  void prepare_by_extension(cl_kernel kernel) const {
    using Set = cl_int(cl_kernel, cl_uint, const void*);
    check(extension<Set>(world_, "clSetKernelArgMemPointerINTEL")(kernel, 0, number_),
          "clSetKernelArgMemPointerINTEL");
  }

  cl_uint launch(cl_kernel kernel) const {
    check(clEnqueueNDRangeKernel(queue_.get(), kernel, 1, nullptr, &one, nullptr, 0, nullptr,
                                 nullptr),
          "clEnqueueNDRangeKernel");
    return result();
  }

  cl_uint launch_from_buffer(cl_kernel kernel) const {
#define EXTENSION(name) extension<decltype(name)>(world_, #name)
    cl_command_queue queue = queue_.get();
    cl_command_buffer_khr buffer = EXTENSION(clCreateCommandBufferKHR)(1, &queue, nullptr, nullptr);
    check(EXTENSION(clCommandNDRangeKernelKHR)(buffer, nullptr, nullptr, kernel, 1, nullptr, &one,
                                               nullptr, 0, nullptr, nullptr, nullptr),
          "clCommandNDRangeKernelKHR");
    check(EXTENSION(clFinalizeCommandBufferKHR)(buffer), "clFinalizeCommandBufferKHR");
    check(EXTENSION(clEnqueueCommandBufferKHR)(0, nullptr, buffer, 0, nullptr, nullptr),
          "clEnqueueCommandBufferKHR");
    const cl_uint number = result();
    EXTENSION(clReleaseCommandBufferKHR)(buffer);
#undef EXTENSION
    return number;
  }

private:
  static constexpr std::size_t one = 1;

  cl_uint result() const {
    check(clFinish(queue_.get()), "clFinish");
    return *number_;
  }

  const World& world_;
  Owned<cl_command_queue> queue_;
  cl_uint* number_;
};

/// Each of two sub-devices has a counter, and the second is built for after the first has counted.
void counters(World& world) {
  World divided = world;
  divided.devices = sub_devices_of(world.devices.front());
  divided.devices = {divided.devices.at(0), divided.devices.at(1)};
  const Owned<cl_context> context(
      clCreateContext(nullptr, 2, divided.devices.data(), nullptr, nullptr, nullptr),
      clReleaseContext);
  divided.context = context.get();
  const Program program = from_source(
      divided, "global uint count = 0; kernel void compute(global uint* out) { *out = ++count; }");
  const Counting first(divided, divided.devices[0]);
  const Counting second(divided, divided.devices[1]);

  say("build", build(program, "-cl-std=CL2.0", {divided.devices[0]}));
  {
    const Kernel kernel = example::create_kernel(program, "compute");
    first.prepare(kernel.get());
    first.launch(kernel.get());
    say("first", first.launch(kernel.get()));
  }
  // The driver may hold a launched kernel for a moment after it has ended.
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  say("build", build(program, "-cl-std=CL2.0 -DSECOND", {divided.devices[1]}));

  cl_kernel handle = nullptr;
  check(clCreateKernelsInProgram(program.get(), 1, &handle, nullptr), "clCreateKernelsInProgram");
  const Kernel kernel(handle, clReleaseKernel);
  first.prepare(handle);
  say("first", first.launch(handle));
  second.prepare(handle);
  say("second", second.launch(handle));
  const Kernel clone(clCloneKernel(handle, nullptr), clReleaseKernel);
  second.prepare_by_extension(clone.get());
  say("second, a clone", second.launch(clone.get()));
  say("second, from a buffer", second.launch_from_buffer(handle));
  first.prepare(handle);
  say("first", first.launch(handle));
}

/// Only a launch that is still waiting holds the program.
void release_callback(World& world) {
  static bool is_released = false;
  Program program = from_source(world, compute_source);
  say("build", build(program, "-DN=1"));
  check(clSetProgramReleaseCallback(
            program.get(), [](cl_program, void*) { is_released = true; }, nullptr),
        "clSetProgramReleaseCallback");
  const Owned<cl_command_queue> queue(
      clCreateCommandQueueWithProperties(world.context, world.devices.front(), nullptr, nullptr),
      clReleaseCommandQueue);
  const Owned<cl_mem> buffer(clCreateBuffer(world.context, CL_MEM_READ_WRITE, 4, nullptr, nullptr),
                             clReleaseMemObject);
  const Owned<cl_event> gate(clCreateUserEvent(world.context, nullptr), clReleaseEvent);
  {
    const Kernel kernel = example::create_kernel(program, "compute");
    cl_mem argument = buffer.get();
    cl_event event = gate.get();
    const std::size_t one = 1;
    check(clSetKernelArg(kernel.get(), 0, sizeof(cl_mem), &argument), "clSetKernelArg");
    check(clEnqueueNDRangeKernel(queue.get(), kernel.get(), 1, nullptr, &one, nullptr, 1, &event,
                                 nullptr),
          "clEnqueueNDRangeKernel");
  }
  program.reset();
  clFlush(queue.get());
  say("released before the launch", is_released ? 1 : 0);
  clSetUserEventStatus(gate.get(), CL_COMPLETE);
  for (int tries = 0; !is_released && tries < 3000; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    clFlush(queue.get());
  }
  say("released after it", is_released ? 1 : 0);
}

} // namespace

Scenarios launches() {
  return {
      {"standards", standards},
      {"standards-relinked", standards_relinked},
      {"counters", counters},
      {"release-callback", release_callback},
  };
}

} // namespace transcript
