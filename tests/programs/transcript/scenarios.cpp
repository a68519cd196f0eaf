#include "scenarios.hpp"

#include "steps.hpp"

#include <future>
#include <thread>

#include <sys/wait.h>
#include <unistd.h>

namespace transcript {
namespace {

using example::check;

void queries(World& world) {
  for (const char* options : {" -DN=1  -cl-kernel-arg-info", "-DN=2 -cl-std=CL3.0"}) {
    const Program program = from_source(world, compute_source);
    say("build", build(program, options));
    report(world, program, options);
  }
}

void rebuild(World& world) {
  const Program program = from_source(world, compute_source);
  for (const char* options : {"-DN=1", "-DN=2", "-DN=1"}) {
    say("build", build(program, options));
    report(world, program, options);
    // The driver may hold a launched kernel for a moment after its results have been read.
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
  {
    const Kernel kernel = example::create_kernel(program, "compute");
    say("build with a kernel alive", build(program, "-DN=2"));
    run(world, world.devices.front(), kernel.get());
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
  say("build without N", build(program, ""));
  cl_int error = CL_SUCCESS;
  const Kernel kernel(clCreateKernel(program.get(), "compute", &error), clReleaseKernel);
  say("kernel after a failed build", error);
}

void lifetime(World& world) {
  Program program = from_source(world, compute_source);
  say("wrong count", clBuildProgram(program.get(), 1, nullptr, "-DN=3", nullptr, nullptr));
  say("data without a callback",
      clBuildProgram(program.get(), 0, nullptr, "-DN=3", nullptr, &world));
  say("build", build(program, "-DN=3"));

  cl_kernel kernels[2] = {};
  say("all kernels", clCreateKernelsInProgram(program.get(), 2, kernels, nullptr));
  report_references(program.get());
  clReleaseKernel(kernels[0]);
  clRetainKernel(kernels[1]);
  clReleaseKernel(kernels[1]);
  report_references(program.get());

  clReleaseKernel(kernels[1]);

  say("release callback",
      clSetProgramReleaseCallback(program.get(), [](cl_program, void*) {}, nullptr));
}

/// A context goes with the last program in it, so it shows that none is left behind.
void release(World& world) {
  World own = world;
  own.context = clCreateContext(nullptr, 1, world.devices.data(), nullptr, nullptr, nullptr);
  static std::promise<void> destroyed;
  check(clSetContextDestructorCallback(
            own.context, [](cl_context, void*) { destroyed.set_value(); }, nullptr),
        "clSetContextDestructorCallback");
  const auto has_gone = [gone = destroyed.get_future().share()](int seconds) {
    return gone.wait_for(std::chrono::seconds(seconds)) == std::future_status::ready ? 1 : 0;
  };
  Program program = from_source(own, compute_source);
  say("build", build(program, "-DN=3"));
  say("build again", build(program, "-DN=4"));
  Kernel kernel = example::create_kernel(program, "compute");
  program.reset();
  clReleaseContext(own.context);
  say("gone before the kernel", has_gone(0));
  kernel.reset();
  say("gone after the kernel", has_gone(20));
}

/// Only a kernel holds the program, and gives it back.
void revival(World& world) {
  Program program = from_source(world, compute_source);
  say("build", build(program, "-DN=3"));
  Kernel kernel = example::create_kernel(program, "compute");
  cl_program before = program.get();
  program.reset();
  cl_program after = nullptr;
  clGetKernelInfo(kernel.get(), CL_KERNEL_PROGRAM, sizeof(cl_program), &after, nullptr);
  say("the same program", before == after ? 1 : 0);
  report_references(after);
  check(clRetainProgram(after), "clRetainProgram");
  program.reset(after);
  kernel.reset();
  report(world, program, "got back from its kernel");
}

/// Only a clone of a kernel holds the program.
void cloning(World& world) {
  Program program = from_source(world, compute_source);
  say("build", build(program, "-DN=3 -cl-kernel-arg-info"));
  const Kernel kernel(clCloneKernel(example::create_kernel(program, "compute").get(), nullptr),
                      clReleaseKernel);
  cl_program before = program.get();
  program.reset();
  cl_program after = nullptr;
  clGetKernelInfo(kernel.get(), CL_KERNEL_PROGRAM, sizeof(cl_program), &after, nullptr);
  say("the same program", before == after ? 1 : 0);
  char name[8] = {};
  clGetKernelArgInfo(kernel.get(), 0, CL_KERNEL_ARG_NAME, sizeof name, name, nullptr);
  say("argument name", name);
  const std::size_t group_size = 64;
  for (const cl_kernel_sub_group_info question :
       {CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE,
        CL_KERNEL_MAX_NUM_SUB_GROUPS, CL_KERNEL_COMPILE_NUM_SUB_GROUPS}) {
    std::size_t answer = 0;
    say("sub-groups",
        clGetKernelSubGroupInfo(kernel.get(), world.devices.front(), question, sizeof group_size,
                                &group_size, sizeof answer, &answer, nullptr));
    say("  answer", static_cast<long long>(answer));
  }
  run(world, world.devices.front(), kernel.get());
}

void callbacks(World& world) {
  struct Seen {
    cl_device_id device;
    std::promise<cl_build_status> status;
  };
  const auto callback = [](cl_program program, void* data) {
    auto& seen = *static_cast<Seen*>(data);
    cl_build_status status = CL_BUILD_NONE;
    clGetProgramBuildInfo(program, seen.device, CL_PROGRAM_BUILD_STATUS, sizeof status, &status,
                          nullptr);
    seen.status.set_value(status);
  };
  const auto expect_callback = [&](const char* what, const std::function<void(Seen*)>& call) {
    // Not freed: the driver's thread may still be leaving the callback.
    static auto& all = *new std::vector<Seen*>;
    Seen* seen = all.emplace_back(new Seen{world.devices.front(), {}});
    call(seen);
    say(what, seen->status.get_future().get());
  };
  const Program built = from_source(world, compute_source);
  expect_callback("build", [&](Seen* seen) {
    clBuildProgram(built.get(), 0, nullptr, "-DN=4", callback, seen);
  });
  report_kernel(world, world.devices, built.get());

  Program object = from_source(world, compute_source);
  expect_callback("compile", [&](Seen* seen) {
    clCompileProgram(object.get(), 0, nullptr, "-DN=5", 0, nullptr, nullptr, callback, seen);
  });
  Program linked(nullptr, clReleaseProgram);
  expect_callback("link", [&](Seen* seen) {
    cl_program input = object.get();
    linked.reset(clLinkProgram(world.context, 0, nullptr, "", 1, &input, callback, seen, nullptr));
  });
  report_kernel(world, world.devices, linked.get());
}

void links(World& world) {
  // It allows uneven work-groups, which only a launch shows.
  const std::string standard = world.runs_kernels ? "-cl-std=CL3.0" : "-cl-std=CL2.0";
  const Program header = from_source(world, "uint add(uint x);\n#define N add(10)\n");
  const Program caller = from_source(world, std::string("#include \"lib/add.h\"") + compute_source);
  cl_program headers[] = {header.get()};
  const char* names[] = {"lib/add.h"};
  say("compile",
      clCompileProgram(caller.get(), 0, nullptr, (standard + " -cl-kernel-arg-info").c_str(), 1,
                       headers, names, nullptr, nullptr));
  report_program(world.devices, caller.get(), "object");

  const Program callee = from_source(world, "uint add(uint x) { return x + STEP; }");
  say("compile", compile(callee, (standard + " -DSTEP=1").c_str()));
  report(world, link(world, "", {caller.get(), callee.get()}), "linked");

  say("compile again", compile(callee, "-DSTEP=2"));
  const Program library = link(world, "-create-library", {callee.get()});
  report_program(world.devices, library.get(), "library");
  report(world, link(world, "", {caller.get(), library.get()}), "linked with the library");
}

/// The objects are those of `links`, and the link is a new one.
void relink(World& world) {
  const Program callee = from_source(world, "uint add(uint x) { return x + STEP; }");
  say("compile", compile(callee, "-DSTEP=2"));
  const Program library = link(world, "-create-library", {callee.get()});
  const Program caller = from_source(world, std::string("uint add(uint x);") + compute_source);
  say("compile", compile(caller, "-DN=add(20)"));
  report(world, link(world, "", {caller.get(), library.get()}), "linked anew");
}

void spirv(World& world) {
  auto* const extension = reinterpret_cast<decltype(clCreateProgramWithIL)*>(
      clGetExtensionFunctionAddressForPlatform(world.platform, "clCreateProgramWithILKHR"));
  const Program program = from_spirv(world, extension);
  say("build", build(program, nullptr));
  report(world, program, "default constant");

  const Program special = from_spirv(world, clCreateProgramWithIL);
  const cl_uint value = 9;
  say("wrong size", clSetProgramSpecializationConstant(special.get(), 1, 2, &value));
  say("constant", clSetProgramSpecializationConstant(special.get(), 1, sizeof value, &value));
  say("build", build(special, nullptr));
  report(world, special, "constant 9");

  for (const cl_uint linked_value : {11, 12}) {
    const Program object = from_spirv(world, clCreateProgramWithIL);
    clSetProgramSpecializationConstant(object.get(), 1, sizeof linked_value, &linked_value);
    say("compile", compile(object, ""));
    report(world, link(world, "-cl-fast-relaxed-math", {object.get()}), "linked");
  }
}

void spirv_object(World& world) {
  const Program object = from_spirv(world, clCreateProgramWithIL);
  say("compile", compile(object, ""));
  report(world, object, "object");
  const Program refused = from_spirv(world, clCreateProgramWithIL);
  say("compile with a wrong option", compile(refused, "-cl-no-such-option"));
  World future = world;
  future.spirv.at(5) = 9;
  say("compile SPIR-V 1.9", compile(from_spirv(future, clCreateProgramWithIL), ""));
}

/// The object is that of `spirv-object`, and a constant is set after its compile.
void late_constant(World& world) {
  const Program object = from_spirv(world, clCreateProgramWithIL);
  say("compile", compile(object, ""));
  const cl_uint value = 13;
  say("constant", clSetProgramSpecializationConstant(object.get(), 1, sizeof value, &value));
  report(world, link(world, "", {object.get()}), "linked");
}

/// The object is that of `spirv-object`, and the link is a new one.
void spirv_relink(World& world) {
  const Program object = from_spirv(world, clCreateProgramWithIL);
  say("compile", compile(object, ""));
  report(world, link(world, "", {object.get()}), "linked");
}

void variables(World& world) {
  const Program program = from_source(world, R"(
    global uint offset = 30;
    kernel void compute(global uint* out) { out[get_global_id(0)] = get_global_id(0) + offset; })");
  say("build", build(program, "-cl-std=CL2.0"));
  using Lookup = cl_int(cl_device_id, cl_program, const char*, std::size_t*, void**);
  auto* const look_up = reinterpret_cast<Lookup*>(clGetExtensionFunctionAddressForPlatform(
      world.platform, "clGetDeviceGlobalVariablePointerINTEL"));
  std::size_t size = 0;
  void* address = nullptr;
  say("variable", look_up(world.devices.front(), program.get(), "offset", &size, &address));
  say("its size", static_cast<long long>(size));

  using FunctionLookup = cl_int(cl_device_id, cl_program, const char*, cl_ulong*);
  auto* const look_up_function = reinterpret_cast<FunctionLookup*>(
      clGetExtensionFunctionAddressForPlatform(world.platform, "clGetDeviceFunctionPointerINTEL"));
  cl_ulong pointer = 0;
  say("function", look_up_function(world.devices.front(), program.get(), "compute", &pointer));
  report(world, program, "with a variable");
}

void build_for(World& world, const Devices& devices) {
  const Program program = from_source(world, compute_source);
  say("build", build(program, "-DN=6", devices));
  report_program(devices, program.get(), "for some devices");
  report_kernel(world, devices, program.get());
}

void two_steps(World& world) {
  const Program program = from_source(world, compute_source);
  say("build", build(program, "-DN=7", {world.devices.at(0), world.devices.at(1)}));
  say("build", build(program, "-DN=7", {world.devices.at(2), world.devices.at(1)}));
  report(world, program, "built in two steps");
}

void sub_devices(World& world) {
  const Devices parts = sub_devices_of(world.devices.front());
  World divided = world;
  divided.devices = {parts.back()};
  const example::Owned<cl_context> context(
      clCreateContext(nullptr, 1, &parts.back(), nullptr, nullptr, nullptr), clReleaseContext);
  divided.context = context.get();
  build_for(divided, divided.devices);
}

void concurrent(World& world) {
  std::vector<std::future<Program>> programs;
  programs.reserve(8);
  for (int index = 0; index < 8; ++index) {
    programs.push_back(std::async(std::launch::async, [&world, index] {
      Program program = from_source(world, compute_source);
      check(build(program, index % 2 == 0 ? "-DN=40" : "-DN=41"), "clBuildProgram");
      example::create_kernel(program, "compute");
      return program;
    }));
  }
  for (std::future<Program>& program : programs) {
    program.wait();
  }
  for (std::future<Program>& program : programs) {
    report_kernel(world, world.devices, program.get().get());
  }
}

/// Made before the loader and the layer, and so destroyed after anything of theirs.
Program outliving_program(nullptr, clReleaseProgram);
Kernel outliving_kernel(nullptr, clReleaseKernel);

void outlive(World& world) {
  outliving_program = from_source(world, compute_source);
  auto building = std::async(std::launch::async, [] { return build(outliving_program, "-DN=50"); });
  int unclean_children = 0;
  do {
    const pid_t child = ::fork();
    if (child == 0) {
      // Takes the layer's lock, as a static destructor in the child would.
      ::alarm(30);
      ::_exit(clReleaseProgram(nullptr) == CL_INVALID_PROGRAM ? 0 : 1);
    }
    int status = -1;
    ::waitpid(child, &status, 0);
    unclean_children += status != 0 ? 1 : 0;
  } while (building.wait_for(std::chrono::milliseconds(5)) != std::future_status::ready);
  say("build", building.get());
  say("unclean children", unclean_children);
  outliving_kernel = example::create_kernel(outliving_program, "compute");
  run(world, world.devices.front(), outliving_kernel.get());
}

/// The child asks for the program that one of the parent's threads is building.
void fork_during_build(World& world) {
  const Program program = from_spirv(world, clCreateProgramWithIL);
  const auto status = [&] { return status_of(world.devices.front(), program); };
  auto building = std::async(std::launch::async, [&] { return build(program, ""); });
  while (status() == CL_BUILD_NONE) {
    std::this_thread::yield();
  }
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(30);
    build(program, "");
    const cl_uint value = 0;
    clSetProgramSpecializationConstant(program.get(), 1, sizeof value, &value);
    ::_exit(0);
  }
  int end = -1;
  ::waitpid(child, &end, 0);
  say("the child's status", end);
  say("build", building.get());
}

} // namespace

Scenarios scenarios() {
  return {
      {"queries", queries},
      {"rebuild", rebuild},
      {"lifetime", lifetime},
      {"release", release},
      {"revival", revival},
      {"clone", cloning},
      {"callbacks", callbacks},
      {"links", links},
      {"relink", relink},
      {"spirv", spirv},
      {"spirv-object", spirv_object},
      {"late-constant", late_constant},
      {"spirv-relink", spirv_relink},
      {"variables", variables},
      {"whole", [](World& world) { build_for(world, world.devices); }},
      {"devices-1-2", [](World& w) { build_for(w, {w.devices.at(0), w.devices.at(1)}); }},
      {"devices-2-3", [](World& w) { build_for(w, {w.devices.at(1), w.devices.at(2)}); }},
      {"two-steps", two_steps},
      {"sub-devices", sub_devices},
      {"concurrent", concurrent},
      {"outlive", outlive},
      {"fork-during-build", fork_during_build},
  };
}

} // namespace transcript
