#include "backend/opencl/answers.hpp"
#include "hook/opencl/layer.hpp"
#include "hook/opencl/registry.hpp"
#include "hook/opencl/spirv.hpp"
#include "os/bytes.hpp"
#include "runtime/salt.hpp"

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
  cl_int with(const RecordedAnswer& recorded) const {
    return recorded.error == CL_SUCCESS ? with(recorded.value) : recorded.error;
  }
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

/// The stand-in may have fewer devices than the host's program, and in another order. And PoCL
/// gives back no binary that it has not built, such as a library's.
cl_int binaries(cl_program handle, cl_program code, const Overlay& overlay, cl_program_info name,
                const Reply& reply) {
  const Devices devices = devices_of(handle);
  if (overlay.type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE && devices == devices_of(code)) {
    return reply.from(code, name);
  }
  std::string sizes;
  std::vector<Buffer> contents;
  for (cl_device_id device : devices) {
    const DevicePart* part = overlay.part_for(device);
    const bool at_hand = part != nullptr && !part->binary.empty();
    contents.push_back(at_hand ? Buffer(part->binary.view())
                               : read_binary(next, code, device, overlay.devices()));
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
  if (overlay && (name == CL_PROGRAM_BINARY_SIZES || name == CL_PROGRAM_BINARIES)) {
    return binaries(program.handle, code, *overlay, name, reply);
  }
  const auto recorded = overlay ? program_answer(overlay->answers(), name) : std::nullopt;
  return recorded ? reply.with(*recorded) : reply.from(code, name);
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
  if (part == nullptr && name == CL_PROGRAM_BUILD_OPTIONS) {
    const std::string options = query_text(next.clGetProgramBuildInfo, handle, device, name);
    if (const std::string_view given = without_salt(options); given.size() != options.size()) {
      return reply.with_text(std::string(given));
    }
  }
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

/// Nothing unless the kernel comes from a hit, and `find` has an answer in what was recorded.
template <class Find>
std::optional<cl_int> replay(cl_kernel kernel, const Reply& reply, const Find& find) {
  const ProgramPointer program = Registry::program_of(kernel);
  const auto overlay = program ? program->state().overlay : nullptr;
  if (!overlay || overlay->answers().empty()) {
    return std::nullopt;
  }
  try {
    const auto recorded =
        find(overlay->answers(), query_text(next.clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME));
    return recorded ? std::optional(reply.with(*recorded)) : std::nullopt;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

cl_int get_kernel_info(cl_kernel kernel, cl_kernel_info name, size_t capacity, void* value,
                       size_t* size) {
  const Reply reply{capacity, value, size};
  std::optional<cl_int> error;
  if (name == CL_KERNEL_ATTRIBUTES) {
    error = replay(kernel, reply, [&](std::string_view answers, std::string_view kernel_name) {
      return kernel_answer(answers, kernel_name, name);
    });
  } else if (const auto program =
                 name == CL_KERNEL_PROGRAM ? Registry::program_of(kernel) : nullptr) {
    error = reply.with(bytes_of(program->handle));
  }
  return error ? *error : next.clGetKernelInfo(kernel, name, capacity, value, size);
}

cl_int get_argument_info(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name, size_t capacity,
                         void* value, size_t* size) {
  const auto error = replay(kernel, {capacity, value, size},
                            [&](std::string_view answers, std::string_view kernel_name) {
                              return argument_answer(answers, kernel_name, index, name);
                            });
  return error ? *error : next.clGetKernelArgInfo(kernel, index, name, capacity, value, size);
}

} // namespace

void intercept_queries(Dispatch& table) {
  table.clGetKernelInfo = get_kernel_info;
  table.clGetKernelArgInfo = get_argument_info;
  table.clGetProgramInfo = get_program_info;
  table.clGetProgramBuildInfo = get_build_info;
}

} // namespace syclcache::opencl::layer
