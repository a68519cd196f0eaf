#include "hook/opencl/layer.hpp"
#include "hook/opencl/registry.hpp"

namespace syclcache::opencl::layer {
namespace {

/// Records new kernels. Without a record a kernel could outlive its program, so if there is no
/// memory for one, all are released.
cl_int track(std::span<cl_kernel> kernels, const ProgramPointer& program) {
  try {
    for (cl_kernel kernel : kernels) {
      Registry::add(kernel, program);
    }
    return CL_SUCCESS;
  } catch (const std::bad_alloc&) {
    for (cl_kernel& kernel : kernels) {
      Registry::release(std::exchange(kernel, nullptr));
    }
    return CL_OUT_OF_HOST_MEMORY;
  }
}

cl_kernel refuse(cl_int reason, cl_int* error) {
  if (error != nullptr) {
    *error = reason;
  }
  return nullptr;
}

cl_kernel tracked(cl_kernel kernel, const ProgramPointer& program, cl_int* error) {
  const cl_int result = kernel != nullptr && program ? track({&kernel, 1}, program) : CL_SUCCESS;
  return result == CL_SUCCESS ? kernel : refuse(result, error);
}

/// The driver cannot know: the host's program may still have the code of an earlier build.
bool lacks_executable(const std::shared_ptr<const Overlay>& overlay) {
  return overlay && overlay->type != CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
}

cl_kernel create_kernel(cl_program handle, const char* name, cl_int* error) {
  const ProgramPointer program = Registry::find(handle);
  std::shared_ptr<const Overlay> overlay;
  cl_program code = program ? program->code(overlay) : handle;
  if (lacks_executable(overlay)) {
    return refuse(CL_INVALID_PROGRAM_EXECUTABLE, error);
  }
  return tracked(next.clCreateKernel(code, name, error), program, error);
}

cl_int create_kernels(cl_program handle, cl_uint capacity, cl_kernel* kernels, cl_uint* count) {
  const ProgramPointer program = Registry::find(handle);
  if (!program) {
    return next.clCreateKernelsInProgram(handle, capacity, kernels, count);
  }
  std::shared_ptr<const Overlay> overlay;
  cl_program code = program->code(overlay);
  if (lacks_executable(overlay)) {
    return CL_INVALID_PROGRAM_EXECUTABLE;
  }
  cl_uint own_count = 0;
  cl_uint* const made = count != nullptr ? count : &own_count;
  const cl_int error = next.clCreateKernelsInProgram(code, capacity, kernels, made);
  return error == CL_SUCCESS && kernels != nullptr
             ? track({kernels, std::min(*made, capacity)}, program)
             : error;
}

cl_kernel clone_kernel(cl_kernel original, cl_int* error) {
  return tracked(next.clCloneKernel(original, error), Registry::program_of(original), error);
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
