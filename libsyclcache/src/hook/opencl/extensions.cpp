#include "hook/opencl/binaries.hpp"
#include "hook/opencl/kernels.hpp"
#include "hook/opencl/layer.hpp"
#include "hook/opencl/parts.hpp"
#include "hook/opencl/registry.hpp"
#include "hook/wrappers.hpp"

#include <utility>

// A host calls extension functions by address, past the loader and so past every layer. It is
// given the address of a wrapper instead, for each function that makes a program, or takes a
// program or a kernel.
namespace syclcache::opencl::layer {
namespace {

/// Null if all wrappers are taken: then the host sees the extension as missing.
template <class Extension>
void* wrapper_of(void* real) {
  return Wrappers<Extension::call>::around_address(real);
}

cl_device_id device_meant_by(cl_device_id device) {
  return device;
}

cl_device_id device_meant_by(cl_command_queue queue) {
  return device_of(queue);
}

/// A function whose second argument is a program that must have been built for the first, a device
/// or a queue. Here and below, the number tells functions of one signature apart.
template <int number, class First, class... Rest>
struct NeedsCode {
  using Signature = cl_int(First, cl_program, Rest...);

  static cl_int call(Signature* real, First first, cl_program handle, Rest... rest) {
    const TrackedProgramPointer program = HandleRegistry::find(handle);
    if (program) {
      build_whole(*program, "the program asked for one of its variables or functions");
    }
    const ResultsPointer results = program ? program->state().results : nullptr;
    if (!results) {
      return real(first, handle, rest...);
    }
    const CallResult* result =
        results->calls().size() > 1 ? results->of(device_meant_by(first)) : nullptr;
    return real(first, (result != nullptr ? *result : results->main()).code, rest...);
  }
};

template <int number>
using VariableCopy = NeedsCode<number, cl_command_queue, const char*, cl_bool, size_t, size_t,
                               void*, cl_uint, const cl_event*, cl_event*>;
template <int number>
using PipeCopy = NeedsCode<number, cl_command_queue, const char*, cl_bool, void*, size_t, cl_uint,
                           const cl_event*, cl_event*>;

/// A function that changes a kernel, which is its first argument.
template <int number, class... Rest>
struct ChangesKernel {
  using Signature = cl_int(cl_kernel, Rest...);

  static cl_int call(Signature* real, cl_kernel kernel, Rest... rest) {
    return Siblings::set_on_all(real, kernel, rest...);
  }
};

/// A function whose first arguments are a queue and a kernel for that queue's device.
template <int number, class... Rest>
struct UsesKernel {
  using Signature = cl_int(cl_command_queue, cl_kernel, Rest...);

  static cl_int call(Signature* real, cl_command_queue queue, cl_kernel kernel, Rest... rest) {
    return real(queue, Siblings::kernel_for(queue, kernel), rest...);
  }
};

template <int number>
using LaunchAdvice = UsesKernel<number, cl_uint, const size_t*, const size_t*, size_t*>;

struct AskSubGroups {
  using Signature = std::remove_pointer_t<decltype(Dispatch::clGetKernelSubGroupInfoKHR)>;

  static cl_int call(Signature* real, cl_kernel kernel, cl_device_id device, cl_uint name,
                     size_t input_size, const void* input, size_t capacity, void* value,
                     size_t* size) {
    return real(Siblings::kernel_for(device, kernel), device, name, input_size, input, capacity,
                value, size);
  }
};

/// Adds a launch to a command buffer. The extension's types are not named here, since headers
/// differ in them and the newer ones hide it.
struct RecordLaunch {
  using Signature = cl_int(void*, cl_command_queue, const void*, cl_kernel, cl_uint, const size_t*,
                           const size_t*, const size_t*, cl_uint, const cl_uint*, cl_uint*, void*);

  static cl_int call(Signature* real, void* buffer, cl_command_queue queue, const void* properties,
                     cl_kernel kernel, cl_uint dimensions, const size_t* offset,
                     const size_t* global_size, const size_t* local_size, cl_uint wait_count,
                     const cl_uint* wait_list, cl_uint* sync_point, void* command) {
    if (Siblings::of(kernel)) {
      kernel = Siblings::kernel_for(queue != nullptr ? queue : only_queue(buffer, kernel), kernel);
    }
    return real(buffer, queue, properties, kernel, dimensions, offset, global_size, local_size,
                wait_count, wait_list, sync_point, command);
  }

  /// A command needs no queue if its buffer has only one. The kernel leads to the platform.
  static cl_command_queue only_queue(void* buffer, cl_kernel kernel) {
    constexpr cl_uint command_buffer_queues = 0x1294;
    const TrackedProgramPointer program = HandleRegistry::program_of(kernel);
    cl_device_id device = program->state().results->main().devices.front();
    const auto platform = query<cl_platform_id>(next.clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
    auto* const get_info = reinterpret_cast<cl_int (*)(void*, cl_uint, size_t, void*, size_t*)>(
        next.clGetExtensionFunctionAddressForPlatform(platform.value_or(nullptr),
                                                      "clGetCommandBufferInfoKHR"));
    if (get_info == nullptr) {
      return nullptr;
    }
    return query<cl_command_queue>(get_info, buffer, command_buffer_queues).value_or(nullptr);
  }
};

struct CreateWithIl {
  using Signature = cl_program(cl_context, const void*, size_t, cl_int*);

  static cl_program call(Signature* real, cl_context context, const void* il, size_t size,
                         cl_int* error) {
    return create_with_il(real, context, il, size, error);
  }
};

const Dispatch* layer_table = nullptr;

/// Some drivers hand out core functions here too. The layer's own reach any platform.
template <auto Dispatch::* function>
void* core_function(void*) {
  return reinterpret_cast<void*>(layer_table->*function);
}

constexpr std::pair<std::string_view, void* (*)(void*)> wrapped[] = {
    {"clCreateProgramWithILKHR", wrapper_of<CreateWithIl>},
    {"clGetDeviceFunctionPointerINTEL",
     wrapper_of<NeedsCode<0, cl_device_id, const char*, cl_ulong*>>},
    {"clGetDeviceGlobalVariablePointerINTEL",
     wrapper_of<NeedsCode<0, cl_device_id, const char*, size_t*, void**>>},
    {"clGetProfileDataDeviceIntelFPGA",
     wrapper_of<NeedsCode<0, cl_device_id, cl_bool, cl_bool, size_t, void*, size_t*, cl_int*>>},
    {"clEnqueueReadGlobalVariableINTEL", wrapper_of<VariableCopy<0>>},
    {"clEnqueueWriteGlobalVariableINTEL", wrapper_of<VariableCopy<1>>},
    {"clEnqueueReadHostPipeINTEL", wrapper_of<PipeCopy<0>>},
    {"clEnqueueWriteHostPipeINTEL", wrapper_of<PipeCopy<1>>},
    {"clSetKernelArgMemPointerINTEL", wrapper_of<ChangesKernel<0, cl_uint, const void*>>},
    {"clSetKernelArgSVMPointerARM", wrapper_of<ChangesKernel<1, cl_uint, const void*>>},
    {"clSetKernelArgDevicePointerEXT", wrapper_of<ChangesKernel<0, cl_uint, cl_ulong>>},
    {"clSetKernelExecInfoARM", wrapper_of<ChangesKernel<0, cl_uint, size_t, const void*>>},
    {"clGetKernelSuggestedLocalWorkSizeKHR", wrapper_of<LaunchAdvice<0>>},
    {"clGetKernelSuggestedLocalWorkSizeINTEL", wrapper_of<LaunchAdvice<1>>},
    {"clGetKernelMaxConcurrentWorkGroupCountINTEL", wrapper_of<LaunchAdvice<2>>},
    {"clEnqueueNDCountKernelINTEL",
     wrapper_of<UsesKernel<0, cl_uint, const size_t*, const size_t*, const size_t*, cl_uint,
                           const cl_event*, cl_event*>>},
    {"clCommandNDRangeKernelKHR", wrapper_of<RecordLaunch>},
    {"clGetKernelSubGroupInfoKHR", wrapper_of<AskSubGroups>},
    {"clCreateProgramWithIL", core_function<&Dispatch::clCreateProgramWithIL>},
    {"clSetProgramSpecializationConstant",
     core_function<&Dispatch::clSetProgramSpecializationConstant>},
};

void* wrap(const char* name, void* real) {
  for (const auto& [wrapped_name, around] : wrapped) {
    if (real != nullptr && name == wrapped_name) {
      return around(real);
    }
  }
  return real;
}

} // namespace

void intercept_extensions(Dispatch& table) {
  layer_table = &table;
  table.clGetExtensionFunctionAddress = [](const char* name) {
    return wrap(name, next.clGetExtensionFunctionAddress(name));
  };
  table.clGetExtensionFunctionAddressForPlatform = [](cl_platform_id platform, const char* name) {
    return wrap(name, next.clGetExtensionFunctionAddressForPlatform(platform, name));
  };
}

} // namespace syclcache::opencl::layer
