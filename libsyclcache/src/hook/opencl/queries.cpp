#include "hook/opencl/build.hpp"
#include "hook/opencl/layer.hpp"
#include "hook/opencl/registry.hpp"
#include "os/bytes.hpp"

#include <algorithm>

namespace syclcache::opencl::layer {
namespace {

/// Where a clGet...Info call wants its answer.
struct Reply {
  std::size_t capacity;
  void* value;
  std::size_t* size;

  cl_int with(std::string_view bytes) const { return answer(bytes, capacity, value, size); }
  cl_int with_text(const std::string& text) const { return with({text.c_str(), text.size() + 1}); }
  cl_int from(cl_program program, cl_program_info name) const {
    return next.clGetProgramInfo(program, name, capacity, value, size);
  }
};

Devices devices_of(cl_program program) {
  return query_list<cl_device_id>(next.clGetProgramInfo, program, CL_PROGRAM_DEVICES);
}

/// Drivers count kernels among a program's references, and those are the stand-in's.
cl_int reference_count(const TrackedProgram& program, cl_program code, const Reply& reply) {
  const auto count_of = [](cl_program counted) {
    return query<cl_uint>(next.clGetProgramInfo, counted, CL_PROGRAM_REFERENCE_COUNT).value_or(1);
  };
  const cl_uint held_back = program.state().references == 0 ? 1 : 0;
  const cl_uint for_kernels = code != program.handle ? count_of(code) - 1 : 0;
  const cl_uint count = count_of(program.handle) - held_back + for_kernels;
  return reply.with(bytes_of(count));
}

/// The stand-in may have fewer devices than the host's program, and in another order.
cl_int binaries(cl_program handle, cl_program stand_in, cl_program_info name, const Reply& reply) {
  const Devices devices = devices_of(handle);
  if (devices == devices_of(stand_in)) {
    return reply.from(stand_in, name);
  }
  std::string sizes;
  std::vector<Buffer> contents;
  for (cl_device_id device : devices) {
    contents.push_back(read_binary(next, stand_in, device));
    sizes += bytes_of(contents.back().size());
  }
  if (name == CL_PROGRAM_BINARY_SIZES) {
    return reply.with(sizes);
  }
  // The host's array of pointers is an input, so only its size is answered.
  if (reply.value != nullptr && reply.capacity < devices.size() * sizeof(char*)) {
    return CL_INVALID_VALUE;
  }
  for (std::size_t index = 0; reply.value != nullptr && index < devices.size(); ++index) {
    if (char* destination = static_cast<char**>(reply.value)[index]) {
      contents[index].view().copy(destination, contents[index].size());
    }
  }
  if (reply.size != nullptr) {
    *reply.size = devices.size() * sizeof(char*);
  }
  return CL_SUCCESS;
}

cl_int program_info(TrackedProgram& program, cl_program_info name, const Reply& reply) {
  switch (name) {
  case CL_PROGRAM_CONTEXT:
  case CL_PROGRAM_NUM_DEVICES:
  case CL_PROGRAM_DEVICES:
  case CL_PROGRAM_SOURCE:
  case CL_PROGRAM_IL:
    return reply.from(program.handle, name);
  case CL_PROGRAM_REFERENCE_COUNT:
    break;
  default:
    finish_deferred_compile(program);
  }
  std::shared_ptr<const Overlay> overlay;
  cl_program code = program.code(overlay);
  if (name == CL_PROGRAM_REFERENCE_COUNT) {
    return reference_count(program, code, reply);
  }
  if (code != program.handle && (name == CL_PROGRAM_BINARY_SIZES || name == CL_PROGRAM_BINARIES)) {
    return binaries(program.handle, code, name, reply);
  }
  return reply.from(code, name);
}

cl_int get_program_info(cl_program handle, cl_program_info name, size_t capacity, void* value,
                        size_t* size) {
  const Reply reply{capacity, value, size};
  try {
    const ProgramPointer program = Registry::find(handle);
    return program ? program_info(*program, name, reply) : reply.from(handle, name);
  } catch (const std::exception&) {
    return CL_OUT_OF_HOST_MEMORY;
  }
}

cl_int get_build_info(cl_program handle, cl_device_id device, cl_program_build_info name,
                      size_t capacity, void* value, size_t* size) {
  const Reply reply{capacity, value, size};
  const auto ask = [&](cl_program program) {
    return next.clGetProgramBuildInfo(program, device, name, capacity, value, size);
  };
  const ProgramPointer program = Registry::find(handle);
  if (!program) {
    return ask(handle);
  }
  if (name == CL_PROGRAM_BUILD_LOG) {
    finish_deferred_compile(*program);
  }
  const ProgramState state = program->state();
  if (state.building && name == CL_PROGRAM_BUILD_STATUS) {
    return reply.with(bytes_of(cl_build_status{CL_BUILD_IN_PROGRESS}));
  }
  const DevicePart* part = state.overlay ? state.overlay->part_for(device) : nullptr;
  if (part == nullptr) {
    return ask(handle);
  }
  switch (name) {
  case CL_PROGRAM_BUILD_STATUS:
    return reply.with(bytes_of(state.overlay->status));
  case CL_PROGRAM_BINARY_TYPE:
    return reply.with(bytes_of(state.overlay->type));
  case CL_PROGRAM_BUILD_OPTIONS:
    return reply.with_text(part->options);
  case CL_PROGRAM_BUILD_LOG:
    return reply.with_text(part->log);
  default:
    return ask(state.overlay->stand_in ? state.overlay->stand_in->get() : handle);
  }
}

} // namespace

void intercept_queries(Dispatch& table) {
  table.clGetProgramInfo = get_program_info;
  table.clGetProgramBuildInfo = get_build_info;
}

} // namespace syclcache::opencl::layer
