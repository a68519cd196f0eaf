#include "hook/opencl/layer.hpp"

#include "backend/driver_profile.hpp"
#include "backend/hook_bypass.hpp"
#include "backend/settings_watch.hpp"
#include "cache/cache.hpp"
#include "cache/reporting.hpp"
#include "os/bytes.hpp"
#include "os/library.hpp"
#include "os/log.hpp"
#include "os/system_calls.hpp"

#include <algorithm>
#include <atomic>

#include <CL/cl_layer.h>

// The layer's entry points for the loader, which fill in its table of functions.

namespace syclcache::opencl::layer {

Dispatch next{};

namespace {

/// Returns the flag that says whether the linked library is taking this thread's builds through the
/// cache itself.
bool* busy_flag() {
  static constinit thread_local bool busy = false;
  return &busy;
}

/// The layer's own entry points.
Dispatch intercepting{};

template <auto function>
void bypass_when_busy(Dispatch& table) {
  table.*function = [](auto... arguments) {
    if (!*busy_flag()) {
      return (intercepting.*function)(arguments...);
    }
    // The driver may keep a setting that it sees now, for the host's own builds too.
    notice_changed_settings();
    return (next.*function)(arguments...);
  };
}

/// The entry points as they were before they were watched.
Dispatch unwatched{};

template <auto function, bool may_read_files = false>
void watch(Dispatch& table) {
  if (table.*function == nullptr) {
    return;
  }
  table.*function = [](auto... arguments) {
    notice_changed_settings();
    if (may_read_files) {
      notice_changed_config_files();
    }
    return (unwatched.*function)(arguments...);
  };
}

/// Lets the linked library's own builds through as they are. It must be the last to change the
/// table. A program that is made so is not tracked, and the other entry points leave it alone
/// anyway.
void allow_bypass(Dispatch& table) {
  intercepting = table;
  table.clGetExtensionFunctionAddressForPlatform = [](cl_platform_id platform, const char* name) {
    return name != nullptr && std::string_view(name) == opencl_busy_flag_name
               ? reinterpret_cast<void*>(busy_flag)
               : intercepting.clGetExtensionFunctionAddressForPlatform(platform, name);
  };
  bypass_when_busy<&Dispatch::clCreateProgramWithSource>(table);
  bypass_when_busy<&Dispatch::clCreateProgramWithIL>(table);
  bypass_when_busy<&Dispatch::clCreateProgramWithBinary>(table);
  bypass_when_busy<&Dispatch::clSetProgramSpecializationConstant>(table);
  bypass_when_busy<&Dispatch::clBuildProgram>(table);
  bypass_when_busy<&Dispatch::clCompileProgram>(table);
  bypass_when_busy<&Dispatch::clLinkProgram>(table);
}

/// Tells a doctor, if there is one, that the loader which holds this code has asked for the layer.
void report_loader(const void* code, bool is_served) noexcept try {
  if (!is_diagnosed()) {
    return;
  }
  const std::string path = os::library_holding(code).value_or(os::Library{}).path;
  report_event(is_served ? EventKind::HookReached : EventKind::LoaderRefused, Api::OpenCl, path);
} catch (const std::exception& error) {
  log::debug("the loader is missing from the diagnosis: ", error.what());
}

/// Tells a doctor of each program that the host makes from binaries.
void report_binaries(Dispatch& table) {
  table.clCreateProgramWithBinary = [](auto... arguments) {
    cl_program program = next.clCreateProgramWithBinary(arguments...);
    if (program != nullptr) {
      report_event(EventKind::Binary, Api::OpenCl);
    }
    return program;
  };
}

/// Notices changed settings in the calls, other than builds, that read them. It must come after the
/// interceptions. A program may set a variable for the time of one call: Intel's CPU runtime reads
/// most of its settings when the first context is made, and PoCL when it is first asked for its
/// devices.
void watch_settings(Dispatch& table) {
  unwatched = table;
  watch<&Dispatch::clGetDeviceIDs>(table);
  watch<&Dispatch::clCreateContext, true>(table);
  watch<&Dispatch::clCreateContextFromType, true>(table);
  watch<&Dispatch::clCreateSubDevices, true>(table);
  watch<&Dispatch::clCreateCommandQueue>(table);
  watch<&Dispatch::clCreateCommandQueueWithProperties>(table);
  // The GPU driver starts its compiler in order to list the constants.
  watch<&Dispatch::clSetProgramSpecializationConstant>(table);
}

} // namespace

cl_int answer(std::string_view value, std::size_t capacity, void* destination, std::size_t* size) {
  if (destination != nullptr) {
    if (capacity < value.size()) {
      return CL_INVALID_VALUE;
    }
    value.copy(static_cast<char*>(destination), value.size());
  }
  if (size != nullptr) {
    *size = value.size();
  }
  return CL_SUCCESS;
}

} // namespace syclcache::opencl::layer

using namespace syclcache;
using namespace syclcache::opencl;

[[gnu::visibility("default")]] cl_int clGetLayerInfo(cl_layer_info param_name,
                                                     size_t param_value_size, void* param_value,
                                                     size_t* param_value_size_ret) {
  constexpr cl_layer_api_version version = CL_LAYER_API_VERSION_100;
  if (param_name != CL_LAYER_API_VERSION && param_name != CL_LAYER_NAME) {
    return CL_INVALID_VALUE;
  }
  return layer::answer(param_name == CL_LAYER_NAME ? bytes_of("syclcache") : bytes_of(version),
                       param_value_size, param_value, param_value_size_ret);
}

namespace {

// Not through an exported name, which another layer in the process has too.
cl_int initialise(const void* loader_code, cl_uint num_entries,
                  const cl_icd_dispatch* target_dispatch, cl_uint* num_entries_ret,
                  const cl_icd_dispatch** layer_dispatch_ret) {
  constexpr std::size_t our_entries = sizeof(Dispatch) / sizeof(void*);
  constexpr std::size_t needed_entries =
      offsetof(Dispatch, clSetProgramSpecializationConstant) / sizeof(void*) + 1;
  if (target_dispatch == nullptr || num_entries_ret == nullptr || layer_dispatch_ret == nullptr ||
      num_entries < needed_entries) {
    return CL_INVALID_VALUE;
  }
  // There is one `next`. A second loader in the process, such as a Python wheel's private copy,
  // takes the refusal as a reason to go on without the layer.
  static constinit std::atomic_flag initialised;
  const os::PreservedErrno preserved;
  const bool is_first = !initialised.test_and_set();
  layer::report_loader(loader_code, is_first);
  if (!is_first) {
    return CL_INVALID_OPERATION;
  }
  bool switched_on = false;
  try {
    note_driver_start();
    const Settings& settings = process_cache().settings();
    switched_on = settings.mode != Mode::Off && settings.wants(Hooks::OpenCl);
  } catch (const std::exception&) {
    return CL_OUT_OF_HOST_MEMORY;
  }

  const std::size_t entries = std::min<std::size_t>(num_entries, our_entries);
  std::memcpy(&layer::next, target_dispatch, entries * sizeof(void*));
  static Dispatch table = layer::next;
  if (switched_on) {
    layer::intercept_lifetime(table);
    layer::intercept_constants(table);
    layer::intercept_allocations(table);
    layer::intercept_builds(table);
    layer::intercept_kernels(table);
    layer::intercept_launches(table);
    layer::intercept_queries(table);
    layer::intercept_extensions(table);
    layer::intercept_links(table);
    if (is_diagnosed()) {
      layer::report_binaries(table);
    }
    layer::watch_settings(table);
    layer::allow_bypass(table);
  } else {
    report_event(EventKind::HookOff, Api::OpenCl);
  }
  *layer_dispatch_ret = &table;
  *num_entries_ret = static_cast<cl_uint>(entries);
  return CL_SUCCESS;
}

} // namespace

[[gnu::visibility("default")]] cl_int clInitLayer(cl_uint num_entries,
                                                  const cl_icd_dispatch* target_dispatch,
                                                  cl_uint* num_entries_ret,
                                                  const cl_icd_dispatch** layer_dispatch_ret) {
  return initialise(__builtin_return_address(0), num_entries, target_dispatch, num_entries_ret,
                    layer_dispatch_ret);
}

/// Newer Khronos loaders skip a layer that lacks this. There are no properties so far, and nothing
/// to undo at the end, since the layer is never unloaded.
extern "C" [[gnu::visibility("default")]] cl_int
clInitLayerWithProperties(cl_uint num_entries, const cl_icd_dispatch* target_dispatch,
                          cl_uint* num_entries_ret, const cl_icd_dispatch** layer_dispatch_ret,
                          const cl_properties* /*properties*/) {
  return initialise(__builtin_return_address(0), num_entries, target_dispatch, num_entries_ret,
                    layer_dispatch_ret);
}
