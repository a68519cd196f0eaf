#include "scenarios.hpp"
#include "steps.hpp"

#include <atomic>
#include <fstream>
#include <thread>

namespace transcript {
namespace {

/// Shows which code a program has, even where no kernel can be launched.
constexpr char sized_kernel[] = R"(
kernel __attribute__((reqd_work_group_size(N, 1, 1))) void compute(global uint* out) {}
)";

void say_size(cl_device_id device, const Program& program) {
  std::size_t size[3] = {};
  clGetKernelWorkGroupInfo(example::create_kernel(program, "compute").get(), device,
                           CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof size, size, nullptr);
  say("size", static_cast<long long>(size[0]));
}

void write_header(int size) {
  std::ofstream("size.h") << "#define N " << size << '\n';
}

void reload(World& world) {
  const std::string source = std::string("#include \"size.h\"") + sized_kernel;
  const Program program = from_source(world, source);
  for (const int size : {2, 4}) {
    write_header(size);
    say("build", build(program, "-I ."));
    say_size(world.devices.front(), program);
  }
}

void build_object(World& world) {
  const Program program = from_source(world, sized_kernel);
  say("compile", compile(program, "-DN=2"));
  say("build", build(program, "-DN=4"));
  say_size(world.devices.front(), program);
}

void spaced_include(World& world) {
  for (const int size : {2, 4}) {
    write_header(size);
    const Program program = from_source(world, std::string("# include \"size.h\"") + sized_kernel);
    say("build", build(program, "-I ."));
    say_size(world.devices.front(), program);
  }
}

void respecialize(World& world) {
  const Program program = from_spirv(world, clCreateProgramWithIL);
  for (const cl_uint value : {21, 22}) {
    clSetProgramSpecializationConstant(program.get(), 1, sizeof value, &value);
    say("build", build(program, ""));
    report_kernel(world, world.devices, program.get());
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
}

void build_linked(World& world) {
  const Program object = from_source(world, compute_source);
  say("compile", compile(object, "-DN=8"));
  const Program linked = link(world, "", {object.get()});
  say("build what was linked", build(linked, ""));
  say("status", status_of(world.devices.front(), linked));
}

void say_statuses(const World& world, const Program& program) {
  for (cl_device_id device : world.devices) {
    say("status", status_of(device, program));
  }
}

void compile_in_turn(World& world) {
  const Program object = from_source(world, compute_source);
  for (cl_device_id device : world.devices) {
    say("compile", compile(object, "-DN=8", {device}));
  }
  say_statuses(world, object);
  const Program linked = link(world, "", {object.get()});
  say_statuses(world, linked);
  report_kernel(world, world.devices, linked.get());
}

void retry_on_one_device(World& world) {
  const Program program = from_source(world, compute_source);
  say("build", build(program, "-DN=8", {world.devices.front()}));
  for (cl_device_id device : {world.devices.at(1), world.devices.at(2)}) {
    say("build", build(program, "-DN=undeclared", {device}));
    say("build", build(program, "-DN=8", {device}));
  }
  say_statuses(world, program);
  report_kernel(world, world.devices, program.get());
}

void header_for_one_device(World& world) {
  const Program object = from_source(world, std::string("#include \"size.h\"") + sized_kernel);
  {
    const Program header = from_source(world, "#define N 2");
    cl_program handle = header.get();
    const char* name = "size.h";
    say("compile", clCompileProgram(object.get(), 1, world.devices.data(), "", 1, &handle, &name,
                                    nullptr, nullptr));
  }
  say("compile without the header", compile(object, "", {world.devices.back()}));
  say_statuses(world, object);
}

void edit_between_devices(World& world) {
  const Program program = from_source(world, std::string("#include \"size.h\"") + sized_kernel);
  write_header(2);
  say("build", build(program, "-I .", {world.devices.front()}));
  write_header(4);
  say("compile", compile(program, "-I .", {world.devices.back()}));
  say("status", status_of(world.devices.front(), program));
  say("build", build(program, "-I .", {world.devices.back()}));
  say_size(world.devices.front(), program);
  say_size(world.devices.back(), program);
}

void typo_between_devices(World& world) {
  const Program program = from_source(world, std::string("#include \"size.h\"") + sized_kernel);
  write_header(2);
  say("build", build(program, "-I .", {world.devices.at(0)}));
  std::ofstream("size.h") << "#define N typo\n";
  say("with a typo", build(program, "-I .", {world.devices.at(1)}));
  write_header(4);
  say("without it", build(program, "-I .", {world.devices.at(2)}));
  say_size(world.devices.at(0), program);
  say_size(world.devices.at(2), program);
}

void build_three_times(World& world) {
  const Program program = from_source(world, sized_kernel);
  say("first", build(program, "-DN=2", {world.devices.at(0)}));
  say("second", build(program, "-DN=4", {world.devices.at(1)}));
  say("status", status_of(world.devices.at(0), program));
  say_size(world.devices.at(0), program);
  say("third", build(program, "-DN=2", {world.devices.at(0)}));
  say_size(world.devices.at(0), program);
}

void untrackable_between_devices(World& world) {
  const Program program = from_source(world, std::string("#include \"size.h\"") + sized_kernel);
  write_header(2);
  say("build", build(program, "-I .", {world.devices.at(0)}));
  std::ofstream("size.h") << "#define N (sizeof __DATE__ / 3)\n";
  say("build", build(program, "-I .", {world.devices.at(1)}));
  write_header(8);
  say("build", build(program, "-I .", {world.devices.at(2)}));
  for (cl_device_id device : world.devices) {
    say_size(device, program);
  }
}

void build_then_compile_spirv(World& world) {
  const Program program = from_spirv(world, clCreateProgramWithIL);
  say("build", build(program, "", {world.devices.front()}));
  say("compile", compile(program, "", {world.devices.back()}));
  say_statuses(world, program);
}

std::atomic<int> callbacks = 0;

void count_callback(cl_program, void*) {
  ++callbacks;
}

/// After a call that succeeded, the callback may still be on its way.
void say_callbacks(cl_int error) {
  for (int tries = 0; error == CL_SUCCESS && callbacks == 0 && tries < 3000; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  say("error", error);
  say("callbacks", callbacks.exchange(0));
}

void wrong_option(World& world) {
  const Program program = from_source(world, compute_source);
  for (const char* options : {"-DN=8", "-cl-no-such-option"}) {
    say_callbacks(clBuildProgram(program.get(), 0, nullptr, options, count_callback, nullptr));
    say("status", status_of(world.devices.front(), program));
  }
}

void failed_link(World& world) {
  const Program object = from_source(world, std::string("uint add(uint x);") + compute_source);
  say("compile", compile(object, "-DN=add(1)"));
  cl_program inputs[] = {object.get(), object.get()};
  for (const char* options : {"", "-cl-no-such-option"}) {
    cl_int error = CL_SUCCESS;
    cl_program linked = clLinkProgram(world.context, 0, nullptr, options, 2, inputs, count_callback,
                                      nullptr, &error);
    say("it gave a program", linked != nullptr ? 1 : 0);
    say_callbacks(error);
  }
}

void spirv_as_binary(World& world) {
  const std::size_t size = world.spirv.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(world.spirv.data());
  cl_int error = CL_SUCCESS;
  const Program program(clCreateProgramWithBinary(world.context, 1, world.devices.data(), &size,
                                                  &bytes, nullptr, &error),
                        clReleaseProgram);
  example::check(error, "clCreateProgramWithBinary");
  say("build", build(program, ""));
}

} // namespace

Scenarios second_tries() {
  return {
      {"reload", reload},
      {"spaced-include", spaced_include},
      {"respecialize", respecialize},
      {"build-linked", build_linked},
      {"wrong-option", wrong_option},
      {"failed-link", failed_link},
      {"build-object", build_object},
      {"compile-in-turn", compile_in_turn},
      {"retry-on-one-device", retry_on_one_device},
      {"header-for-one-device", header_for_one_device},
      {"edit-between-devices", edit_between_devices},
      {"typo-between-devices", typo_between_devices},
      {"build-three-times", build_three_times},
      {"untrackable-between-devices", untrackable_between_devices},
      {"build-then-compile-spirv", build_then_compile_spirv},
      {"spirv-as-binary", spirv_as_binary},
  };
}

} // namespace transcript
