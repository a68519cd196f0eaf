#include "hook/opencl/layer.hpp"
#include "hook/opencl/lifetime.hpp"
#include "hook/opencl/registry.hpp"
#include "hook/wrappers.hpp"

#include <utility>

// A host calls extension functions by address, past the loader and so past every layer. It is
// given the address of a wrapper instead, for each function that takes or makes a program.
namespace syclcache::opencl::layer {
namespace {

/// Null if all wrappers are taken: then the host sees the extension as missing.
template <class Extension>
void* wrapper_of(void* real) {
  return Wrappers<Extension::call>::around_address(real);
}

/// A function whose second argument is a program that must have been built. The number tells
/// functions of one signature apart.
template <int number, class First, class... Rest>
struct NeedsCode {
  using Signature = cl_int(First, cl_program, Rest...);

  static cl_int call(Signature* real, First first, cl_program handle, Rest... rest) {
    const ProgramPointer program = Registry::find(handle);
    std::shared_ptr<const Overlay> keep_alive;
    return real(first, program ? program->code(keep_alive) : handle, rest...);
  }
};

template <int number>
using VariableCopy = NeedsCode<number, cl_command_queue, const char*, cl_bool, size_t, size_t,
                               void*, cl_uint, const cl_event*, cl_event*>;
template <int number>
using PipeCopy = NeedsCode<number, cl_command_queue, const char*, cl_bool, void*, size_t, cl_uint,
                           const cl_event*, cl_event*>;

struct CreateWithIl {
  using Signature = cl_program(cl_context, const void*, size_t, cl_int*);

  static cl_program call(Signature* real, cl_context context, const void* il, size_t size,
                         cl_int* error) {
    return track_il(real(context, il, size, error), context, il, size);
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
