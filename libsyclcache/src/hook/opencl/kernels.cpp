#include "hook/opencl/layer.hpp"
#include "hook/opencl/registry.hpp"
#include "hook/opencl/siblings.hpp"

namespace syclcache::opencl::layer {
namespace {

void release_all(std::span<cl_kernel> kernels) {
  for (cl_kernel& kernel : kernels) {
    Registry::release(std::exchange(kernel, nullptr));
  }
}

/// Records new kernels, each with the siblings that `make_siblings` gives it. Without a record a
/// kernel could outlive its program, so if one cannot be made, all are released.
template <class MakeSiblings>
cl_int track(std::span<cl_kernel> kernels, const ProgramPointer& program,
             const MakeSiblings& make_siblings) {
  cl_int error = CL_OUT_OF_HOST_MEMORY;
  try {
    for (cl_kernel kernel : kernels) {
      Registry::add(kernel, program, make_siblings());
    }
    return CL_SUCCESS;
  } catch (const DriverError& refusal) {
    error = refusal.code();
  } catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch): the error says so already
  }
  release_all(kernels);
  return error;
}

cl_kernel answer_with(cl_kernel kernel, cl_int code, cl_int* error) {
  if (error != nullptr) {
    *error = code;
  }
  return kernel;
}

/// The driver cannot know: the host's program may still have the code of an earlier build.
bool lacks_executable(const Results& results) {
  return !results.main().parts.empty() && !results.main().is_executable();
}

cl_kernel create_kernel(cl_program handle, const char* name, cl_int* error) {
  const ProgramPointer program = Registry::find(handle);
  if (!program) {
    return next.clCreateKernel(handle, name, error);
  }
  const ResultsPointer results = program->state().results;
  if (results && lacks_executable(*results)) {
    return answer_with(nullptr, CL_INVALID_PROGRAM_EXECUTABLE, error);
  }
  cl_program code = results ? results->main().code : handle;
  cl_int result = CL_SUCCESS;
  cl_kernel kernel = next.clCreateKernel(code, name, &result);
  // With other options, the source may have given the kernel to some of the devices only.
  for (std::size_t index = 0; results && index < results->calls().size(); ++index) {
    const CallResult& call = *results->calls()[index];
    if (result == CL_INVALID_KERNEL_NAME && call.is_executable() && call.code != code) {
      code = call.code;
      kernel = next.clCreateKernel(code, name, &result);
    }
  }
  if (kernel != nullptr) {
    result = track({&kernel, 1}, program, [&] { return Siblings::create(results, code, name); });
  }
  return answer_with(kernel, result, error);
}

/// For a program whose code several calls have made. The driver cannot be asked for all kernels:
/// Intel's CPU runtime refuses that for a program that it has built for only some of its devices.
cl_int create_kernels_by_name(cl_program handle, cl_program code, cl_uint capacity,
                              cl_kernel* kernels, cl_uint* count) try {
  const std::vector<std::string> names = read_kernel_names(next, code);
  if (kernels != nullptr && capacity < names.size()) {
    return CL_INVALID_VALUE;
  }
  for (std::size_t index = 0; kernels != nullptr && index < names.size(); ++index) {
    cl_int error = CL_SUCCESS;
    kernels[index] = create_kernel(handle, names[index].c_str(), &error);
    if (error != CL_SUCCESS) {
      release_all({kernels, index});
      return error;
    }
  }
  if (count != nullptr) {
    *count = static_cast<cl_uint>(names.size());
  }
  return CL_SUCCESS;
} catch (const std::bad_alloc&) {
  return CL_OUT_OF_HOST_MEMORY;
}

cl_int create_kernels(cl_program handle, cl_uint capacity, cl_kernel* kernels, cl_uint* count) {
  const ProgramPointer program = Registry::find(handle);
  if (!program) {
    return next.clCreateKernelsInProgram(handle, capacity, kernels, count);
  }
  const ResultsPointer results = program->state().results;
  if (results && lacks_executable(*results)) {
    return CL_INVALID_PROGRAM_EXECUTABLE;
  }
  cl_program code = results ? results->main().code : handle;
  if (results && results->calls().size() > 1 && results->main().is_executable()) {
    return create_kernels_by_name(handle, code, capacity, kernels, count);
  }
  cl_uint own_count = 0;
  cl_uint* const made = count != nullptr ? count : &own_count;
  const cl_int error = next.clCreateKernelsInProgram(code, capacity, kernels, made);
  if (error != CL_SUCCESS || kernels == nullptr) {
    return error;
  }
  return track({kernels, std::min(*made, capacity)}, program, [] { return nullptr; });
}

cl_kernel clone_kernel(cl_kernel original, cl_int* error) {
  cl_kernel clone = next.clCloneKernel(original, error);
  const ProgramPointer program = Registry::program_of(original);
  if (clone == nullptr || !program) {
    return clone;
  }
  const cl_int result = track({&clone, 1}, program, [&] {
    const auto siblings = Siblings::of(original);
    return siblings ? siblings->clone() : nullptr;
  });
  return answer_with(clone, result, error);
}

} // namespace

void intercept_kernels(Dispatch& table) {
  table.clCreateKernel = create_kernel;
  table.clCreateKernelsInProgram = create_kernels;
  table.clCloneKernel = clone_kernel;
  table.clRetainKernel = Registry::retain;
  table.clReleaseKernel = Registry::release;
}

} // namespace syclcache::opencl::layer
