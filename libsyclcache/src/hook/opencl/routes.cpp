#include "hook/opencl/routes.hpp"

#include "hook/wrappers.hpp"

#include <atomic>
#include <type_traits>

namespace syclcache::opencl::layer {
namespace {

// NOLINTNEXTLINE(bugprone-macro-parentheses): the name is a member's
#define SYCLCACHE_VISIT(name) visit.template operator()<&Dispatch::name>(#name)

/// Visits each function that the layer takes over. Those that make programs come last, so that a
/// driver's table is whole before another thread can start a record through it.
template <class Visit>
void for_each_intercepted(const Visit& visit) {
  SYCLCACHE_VISIT(clGetDeviceIDs);
  SYCLCACHE_VISIT(clCreateSubDevices);
  SYCLCACHE_VISIT(clCreateContext);
  SYCLCACHE_VISIT(clCreateContextFromType);
  SYCLCACHE_VISIT(clCreateCommandQueue);
  SYCLCACHE_VISIT(clCreateCommandQueueWithProperties);
  SYCLCACHE_VISIT(clCreateBuffer);
  SYCLCACHE_VISIT(clCreateBufferWithProperties);
  SYCLCACHE_VISIT(clCreateImage);
  SYCLCACHE_VISIT(clCreateImage2D);
  SYCLCACHE_VISIT(clCreateImage3D);
  SYCLCACHE_VISIT(clCreateImageWithProperties);
  SYCLCACHE_VISIT(clSVMAlloc);
  SYCLCACHE_VISIT(clEnqueueNDRangeKernel);
  SYCLCACHE_VISIT(clEnqueueTask);
  SYCLCACHE_VISIT(clSetKernelArg);
  SYCLCACHE_VISIT(clSetKernelArgSVMPointer);
  SYCLCACHE_VISIT(clSetKernelExecInfo);
  SYCLCACHE_VISIT(clGetKernelInfo);
  SYCLCACHE_VISIT(clGetKernelArgInfo);
  SYCLCACHE_VISIT(clGetKernelWorkGroupInfo);
  SYCLCACHE_VISIT(clGetKernelSubGroupInfo);
  SYCLCACHE_VISIT(clGetKernelSubGroupInfoKHR);
  SYCLCACHE_VISIT(clRetainKernel);
  SYCLCACHE_VISIT(clReleaseKernel);
  SYCLCACHE_VISIT(clCloneKernel);
  SYCLCACHE_VISIT(clCreateKernel);
  SYCLCACHE_VISIT(clCreateKernelsInProgram);
  SYCLCACHE_VISIT(clGetProgramInfo);
  SYCLCACHE_VISIT(clGetProgramBuildInfo);
  SYCLCACHE_VISIT(clRetainProgram);
  SYCLCACHE_VISIT(clReleaseProgram);
  SYCLCACHE_VISIT(clSetProgramReleaseCallback);
  SYCLCACHE_VISIT(clSetProgramSpecializationConstant);
  SYCLCACHE_VISIT(clBuildProgram);
  SYCLCACHE_VISIT(clCompileProgram);
  SYCLCACHE_VISIT(clLinkProgram);
  SYCLCACHE_VISIT(clCreateProgramWithBinary);
  SYCLCACHE_VISIT(clCreateProgramWithSource);
  SYCLCACHE_VISIT(clCreateProgramWithIL);
  SYCLCACHE_VISIT(clGetExtensionFunctionAddress);
  SYCLCACHE_VISIT(clGetExtensionFunctionAddressForPlatform);
}

/// Visits each function that the layer only calls.
template <class Visit>
void for_each_other(const Visit& visit) {
  SYCLCACHE_VISIT(clGetPlatformInfo);
  SYCLCACHE_VISIT(clGetDeviceInfo);
  SYCLCACHE_VISIT(clGetContextInfo);
  SYCLCACHE_VISIT(clRetainContext);
  SYCLCACHE_VISIT(clReleaseContext);
  SYCLCACHE_VISIT(clGetCommandQueueInfo);
}

#undef SYCLCACHE_VISIT

/// What the layer knows of a loader that has loaded it. It is never freed.
struct LoaderRoute {
  /// The functions of the next layer, or of the loader.
  Dispatch below;
  Dispatch entry_points;
  const LoaderRoute* earlier;
};

constinit std::atomic<const Dispatch*> layer_functions = nullptr;
constinit std::atomic<const LoaderRoute*> latest_loader = nullptr;
/// Whether a call has come in through a driver's table.
constinit std::atomic<bool> has_direct_calls = false;

/// The route of a thread's innermost call.
struct Route {
  /// The functions that lie below the layer, if the call came from a loader.
  const Dispatch* below = nullptr;
  /// The driver's own function, if the call came through a driver's table, and its Calls::tag.
  void* driver_function = nullptr;
  const char* tag = nullptr;
  /// Whether the layer is passing a call on, which has not reached the driver yet.
  bool is_passing_on = false;
};

constinit thread_local Route thread_route;

/// Changes the thread's route for as long as the object lives.
class RouteChange {
public:
  explicit RouteChange(const Route& route) : before_(std::exchange(thread_route, route)) {}
  RouteChange(const RouteChange&) = delete;
  RouteChange& operator=(const RouteChange&) = delete;
  ~RouteChange() { thread_route = before_; }

private:
  Route before_;
};

/// Returns the table to which a call goes, or null. `object` is the call's first argument, or null
/// if that is no object.
const Dispatch* onward_table(const Route& route, const void* object) {
  if (route.below != nullptr) {
    return route.below;
  }
  // An extension function and a thread of our own have no route. If there has been more than one
  // loader, the host may have closed any of them.
  const LoaderRoute* loader = latest_loader;
  const bool is_only_loader = loader != nullptr && loader->earlier == nullptr && !has_direct_calls;
  if (!is_only_loader && object != nullptr && table_of(object).clGetDeviceInfo != nullptr) {
    return &table_of(object);
  }
  return loader != nullptr && route.driver_function == nullptr ? &loader->below : nullptr;
}

template <auto function>
struct Calls;

/// The steps of the routes for one function of the table.
template <class Result, class First, class... Rest, Result (*Dispatch::*function)(First, Rest...)>
struct Calls<function> {
  using Function = Result (*)(First, Rest...);

  /// Its address tells this function from the others.
  static constinit inline char tag = 0;

  static Result from_loader(Function below, First first, Rest... rest) {
    const LoaderRoute* loader = latest_loader;
    while (loader->below.*function != below) {
      loader = loader->earlier;
    }
    const RouteChange change({.below = &loader->below});
    return (layer_functions.load()->*function)(first, rest...);
  }

  static Result from_driver_table(Function own, First first, Rest... rest) {
    const Dispatch* layer = layer_functions;
    if (layer == nullptr || thread_route.is_passing_on) {
      // What a callback of the host's calls from here is a new call.
      const RouteChange change({});
      return own(first, rest...);
    }
    if (!has_direct_calls) {
      has_direct_calls = true;
    }
    const RouteChange change({.driver_function = reinterpret_cast<void*>(own), .tag = &tag});
    return (layer->*function)(first, rest...);
  }

  static Result onward(First first, Rest... rest) {
    Route route = thread_route;
    const void* object = nullptr;
    // The first arguments that are no objects are names and lists of properties.
    if constexpr (!std::is_const_v<std::remove_pointer_t<First>>) {
      object = first;
    }
    Function target = nullptr;
    if (object == nullptr && route.tag == &tag) {
      target = reinterpret_cast<Function>(route.driver_function);
    } else if (const Dispatch* table = onward_table(route, object)) {
      target = table->*function;
    }
    if (target == nullptr) {
      return refuse(rest...);
    }
    route.is_passing_on = true;
    const RouteChange change(route);
    return target(first, rest...);
  }

  static Result refuse(Rest... rest) {
    if constexpr (std::is_same_v<Result, cl_int>) {
      (static_cast<void>(rest), ...);
      return CL_INVALID_OPERATION;
    } else {
      // The error code is the last such argument.
      cl_int* error = nullptr;
      [[maybe_unused]] const auto find_error = [&error]<class Type>(Type argument) {
        if constexpr (std::is_same_v<Type, cl_int*>) {
          error = argument;
        }
      };
      (find_error(rest), ...);
      if (error != nullptr) {
        *error = CL_INVALID_OPERATION;
      }
      return nullptr;
    }
  }
};

template <auto function>
using DriverWrappers = Wrappers<&Calls<function>::from_driver_table>;

} // namespace

Dispatch onward_functions() {
  Dispatch table{};
  const auto fill = [&table]<auto function>(std::string_view) {
    table.*function = Calls<function>::onward;
  };
  for_each_intercepted(fill);
  for_each_other(fill);
  return table;
}

void open_routes(const Dispatch& entry_points) {
  Dispatch listed = onward_functions();
  for_each_intercepted(
      [&]<auto function>(std::string_view) { listed.*function = entry_points.*function; });
  if (std::memcmp(&listed, &entry_points, sizeof listed) != 0) {
    throw std::logic_error("the layer takes over a function that routes.cpp does not list");
  }
  layer_functions = &entry_points;
}

const Dispatch* add_loader(const Dispatch& below) {
  Dispatch entry_points = below;
  bool is_whole = true;
  for_each_intercepted([&]<auto function>(std::string_view) {
    entry_points.*function = Wrappers<&Calls<function>::from_loader>::around(below.*function);
    is_whole &= (entry_points.*function == nullptr) == (below.*function == nullptr);
  });
  if (!is_whole) {
    return nullptr;
  }
  auto* loader = new LoaderRoute{below, entry_points, latest_loader};
  while (!latest_loader.compare_exchange_weak(loader->earlier, loader)) {
  }
  return &loader->entry_points;
}

bool wrap_driver_functions(Dispatch& table, std::size_t size) {
  const void* const end = reinterpret_cast<const char*>(&table) + size;
  Dispatch wrappers{};
  bool is_whole = true;
  for_each_intercepted([&]<auto function>(std::string_view) {
    if (&(table.*function) < end && table.*function != nullptr) {
      wrappers.*function = DriverWrappers<function>::around(table.*function);
      is_whole &= wrappers.*function != nullptr;
    }
  });
  for_each_intercepted([&]<auto function>(std::string_view) {
    if (is_whole && wrappers.*function != nullptr) {
      std::atomic_ref(table.*function) = wrappers.*function;
    }
  });
  return is_whole;
}

void* wrap_driver_function(std::string_view name, void* function) {
  void* wrapper = nullptr;
  for_each_intercepted([&]<auto listed>(std::string_view listed_name) {
    if (name == listed_name) {
      wrapper = DriverWrappers<listed>::around_address(function);
    }
  });
  return wrapper != nullptr ? wrapper : function;
}

} // namespace syclcache::opencl::layer
