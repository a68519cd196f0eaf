#include "hook/opencl/layer.hpp"

#include "backend/driver_profile.hpp"
#include "backend/hook_bypass.hpp"
#include "backend/settings_watch.hpp"
#include "cache/cache.hpp"
#include "cache/reporting.hpp"
#include "hook/names.hpp"
#include "hook/opencl/drivers.hpp"
#include "hook/opencl/routes.hpp"
#include "hook/wrappers.hpp"
#include "os/bytes.hpp"
#include "os/library.hpp"
#include "os/log.hpp"
#include "os/system_calls.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>

#include <CL/cl_layer.h>

// The layer's entry points for a loader and for the preload library, which fill in its table of
// functions.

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

/// Tells a doctor, if there is one, whether the layer serves the loader that holds this code.
void report_loader(const void* code, bool is_served) noexcept try {
  if (!is_diagnosed()) {
    return;
  }
  const std::string path = os::library_holding(code).value_or(os::Library{}).path;
  report_event(is_served ? EventKind::HookReached : EventKind::LoaderRefused, Api::OpenCl, path);
} catch (const std::exception& error) {
  log::debug("the loader is missing from the diagnosis: ", error.what());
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

/// The entry points as they were before they wrapped the driver.
Dispatch unguarded{};

template <auto function>
void wrap_driver_before(Dispatch& table) {
  table.*function = [](auto object, auto... arguments) {
    wrap_driver_of(object);
    return (unguarded.*function)(object, arguments...);
  };
}

/// Wraps a driver's table before the layer has a record or a stand-in for any of its programs. The
/// host may hand these to a loader that we know nothing of, even to one that it opens later.
void guard_programs(Dispatch& table) {
  unguarded = table;
  wrap_driver_before<&Dispatch::clCreateProgramWithSource>(table);
  wrap_driver_before<&Dispatch::clCreateProgramWithIL>(table);
  wrap_driver_before<&Dispatch::clCreateProgramWithBinary>(table);
  wrap_driver_before<&Dispatch::clBuildProgram>(table);
  wrap_driver_before<&Dispatch::clCompileProgram>(table);
  wrap_driver_before<&Dispatch::clLinkProgram>(table);
}

/// Fills in the layer's table, unless the settings turn it off. Returns whether it is on.
bool set_up() {
  note_driver_start();
  const Settings& settings = process_cache().settings();
  if (settings.mode == Mode::Off || !settings.wants(Hooks::OpenCl)) {
    report_event(EventKind::HookOff, Api::OpenCl);
    return false;
  }
  next = onward_functions();
  static Dispatch table;
  table = next;
  intercept_lifetime(table);
  intercept_constants(table);
  intercept_allocations(table);
  intercept_builds(table);
  intercept_kernels(table);
  intercept_launches(table);
  intercept_queries(table);
  intercept_extensions(table);
  intercept_links(table);
  watch_settings(table);
  guard_programs(table);
  allow_bypass(table);
  open_routes(table);
  return true;
}

/// Notes that a loader has started drivers. Returns whether the layer is on.
bool start() {
  bool is_first = false;
  static const bool is_on = (is_first = true, set_up());
  if (is_on && !is_first) {
    // This loader may have found drivers that the others have not.
    notice_changed_settings();
    notice_changed_config_files();
  }
  return is_on;
}

/// The value of OPENCL_LAYERS, in the environment itself, as it was when a loader on this thread
/// last started a driver.
constinit thread_local std::span<char> layer_list;

std::span<char> current_layer_list() {
  char* list = std::getenv(std::string(opencl_hook.variable).c_str());
  return {list, list != nullptr ? std::strlen(list) : 0};
}

/// ocl-icd splits the list in place, so a second loader or a child finds only its first item. That
/// would be the user's own layer if the program ran alone. So the separator after our item is put
/// back, which the loader is past by now.
void mend_layer_list() {
  const std::span<char> before = std::exchange(layer_list, {});
  const std::span<char> now = current_layer_list();
  if (now.data() == before.data() && now.size() < before.size() &&
      opencl_hook.is_named_by({now.data(), now.size()})) {
    before[now.size()] = ':';
  }
}

using FindFunction = void* (*)(const char* name);
using FindPlatformFunction = void* (*)(cl_platform_id platform, const char* name);

/// The code of the loader without layers that is starting a driver on this thread.
constinit thread_local const void* starting_loader = nullptr;

/// Stands in for a driver's clIcdGetPlatformIDsKHR.
template <bool loader_has_layers>
cl_int list_platforms(decltype(&clGetPlatformIDs) own, cl_uint capacity, cl_platform_id* platforms,
                      cl_uint* count) {
  cl_uint found = 0;
  cl_uint& total = count != nullptr ? *count : found;
  const cl_int result = own(capacity, platforms, platforms != nullptr ? &total : count);
  if (result != CL_SUCCESS || platforms == nullptr) {
    return result;
  }
  const os::PreservedErrno preserved;
  const std::span listed(platforms, std::min(capacity, total));
  try {
    if (loader_has_layers) {
      std::ranges::for_each(listed, prepare_starting_driver);
    } else if (start() && !std::ranges::all_of(listed, wrap_starting_driver)) {
      report_loader(starting_loader, false);
    }
  } catch (const std::exception& error) {
    log::warning("a driver goes past the cache: ", error.what());
  }
  return result;
}

/// Stands in for a driver's clIcdGetFunctionAddressForPlatformKHR, from which a loader of
/// cl_khr_icd 2.0 makes a table that it uses in place of the driver's.
void* find_for_loaders_table(FindPlatformFunction own, cl_platform_id platform, const char* name) {
  void* function = own(platform, name);
  return name != nullptr && has_own_table(platform) ? wrap_driver_function(name, function)
                                                    : function;
}

template <auto call>
void* wrapped_if_possible(void* function) {
  void* wrapper = Wrappers<call>::around_address(function);
  return wrapper != nullptr ? wrapper : function;
}

/// Stands in for the clGetExtensionFunctionAddress that a driver exports, for a loader that will
/// load the layer. That loader's table is wrapped too, since objects keep pointing to it when
/// another loader comes.
void* find_for_loader_with_layers(FindFunction own, const char* name) {
  if (name != nullptr && std::string_view(name) == "clIcdGetPlatformIDsKHR") {
    return wrapped_if_possible<list_platforms<true>>(own(name));
  }
  return name != nullptr && std::string_view(name) == "clIcdGetFunctionAddressForPlatformKHR"
             ? wrapped_if_possible<find_for_loaders_table>(own(name))
             : own(name);
}

/// Does the same for a loader without layers, which also passes the host's requests for extension
/// functions here.
void* find_for_loader_without_layers(FindFunction own, const char* name) {
  if (name != nullptr && std::string_view(name) == "clIcdGetPlatformIDsKHR") {
    return wrapped_if_possible<list_platforms<false>>(own(name));
  }
  const auto through_layer = reinterpret_cast<FindFunction>(
      wrap_driver_function("clGetExtensionFunctionAddress", reinterpret_cast<void*>(own)));
  return find_for_loader_with_layers(through_layer, name);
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
  const os::PreservedErrno preserved;
  const std::size_t entries = std::min<std::size_t>(num_entries, our_entries);
  Dispatch below{};
  std::memcpy(&below, target_dispatch, entries * sizeof(void*));
  const Dispatch* table = nullptr;
  try {
    layer::mend_layer_list();
    table = layer::start() ? layer::add_loader(below) : target_dispatch;
  } catch (const std::exception&) {
    return CL_OUT_OF_HOST_MEMORY;
  }
  layer::report_loader(loader_code, table != nullptr);
  if (table == nullptr) {
    // The loader takes this as a reason to go on without the layer.
    return CL_INVALID_OPERATION;
  }
  *layer_dispatch_ret = table;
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

/// The preload library calls this when a loader has looked up a driver's
/// clGetExtensionFunctionAddress, which is how it starts a driver. Returns the function that the
/// loader is to get.
extern "C" [[gnu::visibility("default")]] void*
syclcache_opencl_wrap_driver(void* function, const void* loader_code) noexcept try {
  // A loader that supports layers holds the name of their variable. A program that has one built in
  // may be too large to search, and the other route serves any loader.
  const auto loader = os::library_holding(loader_code);
  const bool has_layers = loader && loader->name.starts_with(loader_names[Api::OpenCl]) &&
                          os::has_string(*loader, opencl_hook.variable);
  layer::starting_loader = loader_code;
  layer::layer_list = has_layers ? layer::current_layer_list() : std::span<char>();
  layer::report_loader(loader_code, true);
  return has_layers ? layer::wrapped_if_possible<layer::find_for_loader_with_layers>(function)
                    : layer::wrapped_if_possible<layer::find_for_loader_without_layers>(function);
} catch (const std::exception&) {
  return function;
}
