#include "backend/opencl/answers.hpp"
#include "backend/opencl/device.hpp"
#include "cache/salt.hpp"
#include "hook/opencl/layer.hpp"
#include "hook/opencl/parts.hpp"
#include "hook/opencl/registry.hpp"
#include "intel/zebin.hpp"
#include "os/bytes.hpp"
#include "os/text.hpp"

#include <algorithm>

// The layer's answers to queries about programs and kernels, which must be those of a real build.

namespace syclcache::opencl::layer {
namespace {

constexpr std::string_view needs_whole_to_answer = "the program asked what only the whole can tell";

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

/// Drivers count kernels among a program's references, and those may all be a stand-in's.
cl_int reference_count(cl_program handle, const ProgramState& state, const Reply& reply) {
  const auto count_of = [](cl_program counted) {
    return query<cl_uint>(next.clGetProgramInfo, counted, CL_PROGRAM_REFERENCE_COUNT).value_or(1);
  };
  cl_uint count = count_of(handle) - (state.references == 0 ? 1 : 0);
  const auto has_own_kernels = [&](const auto& call) {
    return call->is_executable() && call->code == handle;
  };
  if (state.results && state.results->main().stand_in &&
      std::ranges::none_of(state.results->calls(), has_own_kernels)) {
    // The whole of a deferred build has a second reference of ours, in the PartedProgram.
    const auto whole = state.parted ? state.parted->known_whole() : std::nullopt;
    const bool is_whole =
        whole && whole->as<ProgramResult>().program.get() == state.results->main().code;
    count += count_of(state.results->main().code) - (is_whole ? 2 : 1);
  }
  for (cl_program part : state.part_programs()) {
    count += count_of(part) - 1;
  }
  return reply.with(bytes_of(count));
}

/// A stand-in may have fewer devices than the host's program, and in another order.
cl_int binaries(cl_program handle, const CallResults& results, cl_program_info name,
                const Reply& reply) {
  const Devices devices = devices_of(handle);
  cl_program code = results.main().code;
  const auto driver_has_it = [&](const auto& call) {
    return call->code == code && (call->infos.empty() || call->is_executable());
  };
  if (std::ranges::all_of(results.calls(), driver_has_it) && devices == devices_of(code)) {
    return reply.from(code, name);
  }
  std::string sizes;
  std::vector<Buffer> contents;
  for (cl_device_id device : devices) {
    sizes += bytes_of(contents.emplace_back(results.binary_for(device)).size());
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

/// Answers for a program that is in parts. Returns nothing if that takes the whole.
std::optional<cl_int> info_without_whole(const TrackedProgram& program, const ProgramState& state,
                                         cl_program_info name, const Reply& reply) {
  const std::vector<std::string_view>& kernels = state.parted->request().kernels();
  switch (name) {
  case CL_PROGRAM_NUM_KERNELS:
    return reply.with(bytes_of(kernels.size()));
  case CL_PROGRAM_KERNEL_NAMES:
    return reply.with_text(join(std::vector<std::string>(kernels.begin(), kernels.end()), ";"));
  case CL_PROGRAM_CONTEXT:
    return reply.from(program.handle, name);
  case CL_PROGRAM_NUM_DEVICES:
  case CL_PROGRAM_DEVICES:
    // Drivers differ in which devices a link has that was not for all of them.
    if (program.image || state.results->main().devices == devices_of(program.handle)) {
      return reply.from(program.handle, name);
    }
    return std::nullopt;
  case CL_PROGRAM_SOURCE:
  case CL_PROGRAM_IL:
    return program.image ? std::optional(reply.from(program.handle, name)) : std::nullopt;
  default:
    return std::nullopt;
  }
}

cl_int program_info(TrackedProgram& program, cl_program_info name, const Reply& reply) {
  ProgramState state = program.state();
  if (name == CL_PROGRAM_REFERENCE_COUNT) {
    return reference_count(program.handle, state, reply);
  }
  if (!state.results) {
    return reply.from(program.handle, name);
  }
  if (state.is_in_parts()) {
    if (const auto error = info_without_whole(program, state, name, reply)) {
      return *error;
    }
    const bool is_binary = name == CL_PROGRAM_BINARY_SIZES || name == CL_PROGRAM_BINARIES;
    build_whole(program, is_binary ? "the program asked for its binary" : needs_whole_to_answer);
    state = program.state();
    if (state.is_in_parts()) {
      return CL_INVALID_PROGRAM_EXECUTABLE;
    }
  }
  // The handle of a link that was deferred knows nothing of that link.
  cl_program own = state.parted && !program.image ? state.results->main().code : program.handle;
  switch (name) {
  case CL_PROGRAM_CONTEXT:
  case CL_PROGRAM_NUM_DEVICES:
  case CL_PROGRAM_DEVICES:
  case CL_PROGRAM_SOURCE:
    return reply.from(own, name);
  case CL_PROGRAM_IL:
    // LEO takes the binary of a library for intermediate language, which no link has.
    return program.image || state.results->main().infos.empty() ? reply.from(own, name)
                                                                : reply.with(std::string_view());
  case CL_PROGRAM_BINARY_SIZES:
  case CL_PROGRAM_BINARIES:
    return binaries(own, *state.results, name, reply);
  default:
    const CallResult& call = state.results->main();
    const auto recorded = program_answer(call.answers(), name);
    return recorded ? reply.with(*recorded) : reply.from(call.code, name);
  }
}

cl_int get_program_info(cl_program handle, cl_program_info name, size_t capacity, void* value,
                        size_t* size) {
  const Reply reply{capacity, value, size};
  try {
    const TrackedProgramPointer program = HandleRegistry::find(handle);
    return program ? program_info(*program, name, reply) : reply.from(handle, name);
  } catch (const std::exception&) {
    return CL_OUT_OF_HOST_MEMORY;
  }
}

/// Reads the size of a program's variables from its binary, for a driver that refuses to tell it.
/// Returns nothing for any other driver, or a malformed binary.
std::optional<std::size_t> withheld_size_of_variables(const CallResults& results,
                                                      cl_device_id device) try {
  if (!quirks_of(next, device).withholds_size_of_variables) {
    return std::nullopt;
  }
  return zebin_variables_size(results.binary_for(device).view());
} catch (const std::exception&) {
  return std::nullopt;
}

/// Answers for a device of a program that is in parts, or else builds the whole and returns
/// nothing.
std::optional<cl_int> build_info_of_parts(TrackedProgram& program, cl_program_build_info name,
                                          const Reply& reply) {
  switch (name) {
  case CL_PROGRAM_BUILD_STATUS:
    return reply.with(bytes_of(cl_build_status{CL_BUILD_SUCCESS}));
  case CL_PROGRAM_BINARY_TYPE:
    return reply.with(bytes_of(cl_program_binary_type{CL_PROGRAM_BINARY_TYPE_EXECUTABLE}));
  case CL_PROGRAM_BUILD_OPTIONS:
    return reply.with_text(program.state().parted->request().whole().options);
  default:
    const bool is_log = name == CL_PROGRAM_BUILD_LOG;
    const std::string denial =
        build_whole(program, is_log ? "the program asked for its log" : needs_whole_to_answer);
    if (!program.state().is_in_parts()) {
      return std::nullopt;
    }
    return is_log ? reply.with_text(denial) : CL_INVALID_PROGRAM_EXECUTABLE;
  }
}

cl_int get_build_info(cl_program handle, cl_device_id device, cl_program_build_info name,
                      size_t capacity, void* value, size_t* size) {
  const Reply reply{capacity, value, size};
  const auto ask = [&](cl_program program) {
    // A program that the host has made of a binary reports that binary's salt too.
    if (name == CL_PROGRAM_BUILD_OPTIONS) {
      const std::string options = query_text(next.clGetProgramBuildInfo, program, device, name);
      if (const std::string_view given = without_salt(options); given.size() != options.size()) {
        return reply.with_text(std::string(given));
      }
    }
    return next.clGetProgramBuildInfo(program, device, name, capacity, value, size);
  };
  const TrackedProgramPointer program = HandleRegistry::find(handle);
  // The driver knows a foreign binary's options from the start.
  if (!program || (program->recompilation && name == CL_PROGRAM_BUILD_OPTIONS)) {
    return ask(handle);
  }
  if (const ProgramState before = program->state();
      before.is_in_parts() && before.results->of(device) != nullptr) {
    if (const auto error = build_info_of_parts(*program, name, reply)) {
      return *error;
    }
  }
  const ProgramState state = program->state();
  if (state.building && name == CL_PROGRAM_BUILD_STATUS && program->build_lock.is_held()) {
    return reply.with(bytes_of(cl_build_status{CL_BUILD_IN_PROGRESS}));
  }
  const CallResult* call = state.results ? state.results->of(device) : nullptr;
  const DeviceBuildInfo* info = call != nullptr ? call->info_for(device) : nullptr;
  if (program->recompilation && name == CL_PROGRAM_BUILD_LOG && call != nullptr && call->stand_in) {
    const std::string log = info != nullptr ? info->log : read_build_log(next, call->code, device);
    return reply.with_text(log_after(program->recompilation->warning, log));
  }
  if (info == nullptr) {
    return ask(call != nullptr ? call->code : handle);
  }
  const bool has_failed = call->type == CL_PROGRAM_BINARY_TYPE_NONE;
  switch (name) {
  case CL_PROGRAM_BUILD_STATUS:
    return reply.with(bytes_of(cl_build_status{has_failed ? CL_BUILD_ERROR : CL_BUILD_SUCCESS}));
  case CL_PROGRAM_BINARY_TYPE:
    return reply.with(bytes_of(call->type));
  case CL_PROGRAM_BUILD_OPTIONS:
    return reply.with_text(info->options);
  case CL_PROGRAM_BUILD_LOG:
    return reply.with_text(info->log);
  case CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE: {
    const cl_int error = ask(call->code);
    const auto total = error == CL_INVALID_PROGRAM && !has_failed
                           ? withheld_size_of_variables(*state.results, device)
                           : std::nullopt;
    return total ? reply.with(bytes_of(*total)) : error;
  }
  default:
    return ask(call->code);
  }
}

/// Replies with a recorded answer. Returns nothing unless the kernel comes from a hit and `find`
/// has an answer.
template <class Find>
std::optional<cl_int> replay(cl_kernel kernel, const Reply& reply, const Find& find) {
  const TrackedProgramPointer program = HandleRegistry::program_of(kernel);
  const ResultsPointer results = program ? program->state().results : nullptr;
  const std::string_view answers = results ? results->main().answers() : "";
  if (answers.empty()) {
    return std::nullopt;
  }
  try {
    const auto recorded =
        find(answers, query_text(next.clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME));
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
                 name == CL_KERNEL_PROGRAM ? HandleRegistry::program_of(kernel) : nullptr) {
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
