#include "hook/opencl/layer.hpp"

#include "backend/driver_profile.hpp"
#include "cache/diagnosis.hpp"
#include "cache/process_cache.hpp"
#include "os/bytes.hpp"
#include "os/system_calls.hpp"

#include <CL/cl_layer.h>

#include <algorithm>
#include <atomic>

namespace syclcache::opencl::layer {

Dispatch next{};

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
