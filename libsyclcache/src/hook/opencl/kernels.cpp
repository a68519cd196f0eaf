#include "hook/opencl/kernels.hpp"

#include "hook/opencl/layer.hpp"
#include "hook/opencl/parts.hpp"
#include "hook/opencl/registry.hpp"

#include <algorithm>

namespace syclcache::opencl::layer {
namespace {

template <auto function>
void set_on_siblings_too(Dispatch& table) {
  table.*function = [](cl_kernel kernel, auto... rest) {
    return Siblings::set_on_all(next.*function, kernel, rest...);
  };
}

template <auto function>
void ask_kernel_of_device(Dispatch& table) {
  table.*function = [](cl_kernel kernel, cl_device_id device, auto... rest) {
    return (next.*function)(Siblings::kernel_for(device, kernel), device, rest...);
  };
}

template <auto function>
void launch_kernel_of_queue(Dispatch& table) {
  table.*function = [](cl_command_queue queue, cl_kernel kernel, auto... rest) {
    return (next.*function)(queue, Siblings::kernel_for(queue, kernel), rest...);
  };
}

void release_all(std::span<cl_kernel> kernels) {
  for (cl_kernel& kernel : kernels) {
    HandleRegistry::release(std::exchange(kernel, nullptr));
  }
}

/// Records new kernels, each with the siblings that `make_siblings` gives it. Without a record a
/// kernel could outlive its program, so if one cannot be made, all are released.
template <class MakeSiblings>
cl_int track(std::span<cl_kernel> kernels, const TrackedProgramPointer& program,
             const MakeSiblings& make_siblings) {
  cl_int error = CL_OUT_OF_HOST_MEMORY;
  try {
    for (cl_kernel kernel : kernels) {
      HandleRegistry::add(kernel, program, make_siblings());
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

/// Returns whether the latest call has left no executable. The driver cannot know: the host's
/// program may still have the code of an earlier build.
bool lacks_executable(const CallResults& results) {
  return !results.main().infos.empty() && !results.main().is_executable();
}

cl_kernel create_kernel_of_part(const TrackedProgramPointer& program, const char* name,
                                cl_int* error) {
  cl_int result = CL_SUCCESS;
  cl_program part = part_with(*program, name, result);
  cl_kernel kernel = part != nullptr ? next.clCreateKernel(part, name, &result) : nullptr;
  if (kernel != nullptr) {
    result = track({&kernel, 1}, program, [] { return nullptr; });
  }
  return answer_with(kernel, result, error);
}

cl_kernel create_kernel(cl_program handle, const char* name, cl_int* error) {
  const TrackedProgramPointer program = HandleRegistry::find(handle);
  if (!program) {
    return next.clCreateKernel(handle, name, error);
  }
  const ResultsPointer results = program->state().results;
  if (results && results->main().is_in_parts) {
    return create_kernel_of_part(program, name, error);
  }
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

/// Does clCreateKernelsInProgram for a program whose code lies in several of the driver's.
cl_int create_kernels_by_name(cl_program handle, const std::vector<std::string>& names,
                              cl_uint capacity, cl_kernel* kernels, cl_uint* count) {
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
}

cl_int create_kernels(cl_program handle, cl_uint capacity, cl_kernel* kernels, cl_uint* count) try {
  const TrackedProgramPointer program = HandleRegistry::find(handle);
  if (!program) {
    return next.clCreateKernelsInProgram(handle, capacity, kernels, count);
  }
  if (const ProgramState state = program->state(); state.is_in_parts()) {
    const std::vector<std::string_view>& names = state.parted->request().kernels();
    if (kernels != nullptr && capacity >= names.size() && !load_all_parts(*program)) {
      build_whole(*program, "the program asked for all of its kernels");
    }
    if (program->state().is_in_parts()) {
      return create_kernels_by_name(handle, {names.begin(), names.end()}, capacity, kernels, count);
    }
  }
  const ResultsPointer results = program->state().results;
  if (results && lacks_executable(*results)) {
    return CL_INVALID_PROGRAM_EXECUTABLE;
  }
  cl_program code = results ? results->main().code : handle;
  // Intel's CPU runtime refuses the call for a program that it has built for some devices only.
  if (results && results->calls().size() > 1 && results->main().is_executable()) {
    return create_kernels_by_name(handle, read_kernel_names(next, code), capacity, kernels, count);
  }
  cl_uint own_count = 0;
  cl_uint* const made = count != nullptr ? count : &own_count;
  const cl_int error = next.clCreateKernelsInProgram(code, capacity, kernels, made);
  if (error != CL_SUCCESS || kernels == nullptr) {
    return error;
  }
  return track({kernels, std::min(*made, capacity)}, program, [] { return nullptr; });
} catch (const std::bad_alloc&) {
  return CL_OUT_OF_HOST_MEMORY;
}

cl_kernel clone_kernel(cl_kernel original, cl_int* error) {
  cl_kernel clone = next.clCloneKernel(original, error);
  const TrackedProgramPointer program = HandleRegistry::program_of(original);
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

std::shared_ptr<const Siblings> Siblings::create(const ResultsPointer& results, cl_program own,
                                                 const char* name) {
  if (!results || results->calls().size() == 1) {
    return nullptr;
  }
  const auto siblings = std::make_shared<Siblings>();
  siblings->results_ = results;
  std::vector<Sibling>& all = siblings->all_;
  for (const auto& call : results->calls()) {
    if (!call->is_executable() || call->code == own ||
        std::ranges::find(all, call->code, &Sibling::program) != all.end()) {
      continue;
    }
    cl_int error = CL_SUCCESS;
    Sibling sibling{call->code,
                    {next.clCreateKernel(call->code, name, &error), next.clReleaseKernel}};
    if (error == CL_SUCCESS) {
      all.push_back(std::move(sibling));
    } else if (error != CL_INVALID_KERNEL_NAME) {
      throw DriverError("creating a kernel", error);
    }
  }
  return all.empty() ? nullptr : siblings;
}

std::shared_ptr<const Siblings> Siblings::clone() const {
  const auto clones = std::make_shared<Siblings>();
  clones->results_ = results_;
  for (const Sibling& sibling : all_) {
    cl_int error = CL_SUCCESS;
    clones->all_.push_back(
        {sibling.program,
         {next.clCloneKernel(sibling.kernel.get(), &error), next.clReleaseKernel}});
    if (error != CL_SUCCESS) {
      throw DriverError("cloning a kernel", error);
    }
  }
  return clones;
}

std::shared_ptr<const Siblings> Siblings::of(cl_kernel kernel) {
  return HandleRegistry::siblings_of(kernel);
}

cl_kernel Siblings::kernel_for(cl_device_id device, cl_kernel kernel) {
  const auto siblings = of(kernel);
  const CallResult* call = siblings ? siblings->results_->of(device) : nullptr;
  if (call == nullptr) {
    return kernel;
  }
  const auto found = std::ranges::find(siblings->all_, call->code, &Sibling::program);
  return found != siblings->all_.end() ? found->kernel.get() : kernel;
}

cl_kernel Siblings::kernel_for(cl_command_queue queue, cl_kernel kernel) {
  return of(kernel) ? kernel_for(device_of(queue), kernel) : kernel;
}

cl_device_id device_of(cl_command_queue queue) {
  return query<cl_device_id>(next.clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE).value_or(nullptr);
}

void intercept_launches(Dispatch& table) {
  set_on_siblings_too<&Dispatch::clSetKernelArg>(table);
  set_on_siblings_too<&Dispatch::clSetKernelArgSVMPointer>(table);
  set_on_siblings_too<&Dispatch::clSetKernelExecInfo>(table);
  ask_kernel_of_device<&Dispatch::clGetKernelWorkGroupInfo>(table);
  ask_kernel_of_device<&Dispatch::clGetKernelSubGroupInfo>(table);
  ask_kernel_of_device<&Dispatch::clGetKernelSubGroupInfoKHR>(table);
  launch_kernel_of_queue<&Dispatch::clEnqueueNDRangeKernel>(table);
  launch_kernel_of_queue<&Dispatch::clEnqueueTask>(table);
}

void intercept_kernels(Dispatch& table) {
  table.clCreateKernel = create_kernel;
  table.clCreateKernelsInProgram = create_kernels;
  table.clCloneKernel = clone_kernel;
  table.clRetainKernel = HandleRegistry::retain;
  table.clReleaseKernel = HandleRegistry::release;
}

} // namespace syclcache::opencl::layer
