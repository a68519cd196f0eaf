#include "hook/level_zero/preload/calls.hpp"

#include "cache/diagnosis_variable.hpp"
#include "hook/level_zero/preload/isolated.hpp"
#include "hook/level_zero/preload/libc.hpp"
#include "hook/level_zero/preload/symbols.hpp"
#include "os/system_calls.hpp"

#include <atomic>
#include <climits>

/// Whether this thread is already taking a module through a cache. A second pass would count it
/// twice and wait for our own lease. It is exported so that all copies of syclcache in a process
/// share the first one's flag.
extern "C" bool* syclcache_level_zero_busy() {
  [[gnu::tls_model("initial-exec")]] static constinit thread_local bool busy = false;
  return &busy;
}

namespace syclcache::level_zero::preload {
namespace {

constinit std::atomic<const hook::DriverStart*> recorded = nullptr;

/// One block holds the structure, then the pointers to the variables, then all the text.
hook::DriverStart* copy_of(char** variables, const char* folder) {
  std::size_t count = 0;
  std::size_t text_size = length_of(folder) + 1;
  for (; variables != nullptr && variables[count] != nullptr; ++count) {
    text_size += length_of(variables[count]) + 1;
  }
  auto* start = static_cast<hook::DriverStart*>(
      ::calloc(1, sizeof(hook::DriverStart) + (count + 1) * sizeof(char*) + text_size));
  if (start == nullptr) {
    return nullptr;
  }
  start->variables = reinterpret_cast<char**>(start + 1);
  char* free_text = reinterpret_cast<char*>(start->variables + count + 1);
  const char* const last_byte = free_text + text_size - 1;
  // Bounded, in case another thread is changing the environment.
  const auto keep = [&](const char* text) {
    char* copy = free_text;
    char* end = copy_text(text != nullptr ? text : "", copy, last_byte);
    free_text = end < last_byte ? end + 1 : end;
    return copy;
  };
  start->working_folder = keep(folder);
  for (std::size_t index = 0; index < count; ++index) {
    start->variables[index] = keep(variables[index]);
  }
  return start;
}

bool are_equal(char** copy, char** variables) {
  for (; variables != nullptr && *variables != nullptr; ++copy, ++variables) {
    if (*copy == nullptr || !same(*copy, *variables)) {
      return false;
    }
  }
  return *copy == nullptr;
}

constinit std::atomic<const hook::WorkerFunctions*> opened_worker = nullptr;
/// The worker needs the glibc that it was built with. Without it, modules go to the driver.
constinit std::atomic<bool> worker_is_unloadable = false;

constinit std::atomic<bool> has_seen_module = false;
constinit std::atomic<bool> may_miss_calls = false;

/// Threads may race here. A lock of ours could deadlock with the dynamic linker's, under which
/// libraries' constructors create modules.
const hook::WorkerFunctions* open_worker() {
  if (opened_worker == nullptr && !worker_is_unloadable) {
    if (void* worker = open_beside_us(SYCLCACHE_WORKER_FILE, hook::worker_symbol)) {
      opened_worker = static_cast<const hook::WorkerFunctions*>(worker);
    } else {
      worker_is_unloadable = true;
    }
  }
  return opened_worker;
}

} // namespace

void record_driver_start() {
  if (const hook::DriverStart* last = recorded;
      last != nullptr && are_equal(last->variables, __environ)) {
    return;
  }
  char folder[PATH_MAX];
  hook::DriverStart* start =
      copy_of(__environ, ::getcwd(folder, sizeof folder) != nullptr ? folder : "");
  while (start != nullptr && !recorded.compare_exchange_weak(start->earlier, start)) {
  }
}

const hook::DriverStart* driver_start() {
  return recorded;
}

ze_result_t create_module(decltype(&zeModuleCreate) next, ze_context_handle_t context,
                          ze_device_handle_t device, const ze_module_desc_t* descriptor,
                          ze_module_handle_t* module, ze_module_build_log_handle_t* log) {
  const os::PreservedErrno preserved;
  bool& busy = *syclcache_level_zero_busy();
  const hook::WorkerFunctions* worker = busy ? nullptr : open_worker();
  if (worker == nullptr) {
    return next(context, device, descriptor, module, log);
  }
  has_seen_module = true;
  look_for_isolated_loaders();
  busy = true;
  const ze_result_t result = worker->create_module(
      {next, find_beside, driver_start(), has_unwrapped_function(), wrap_tables}, context, device,
      descriptor, module, log);
  busy = false;
  return result;
}

void prepare_worker() {
  open_worker();
  if (void* report = value_of(diagnosis_file_variable) != nullptr
                         ? open_beside_us(SYCLCACHE_WORKER_FILE, hook::report_start_symbol)
                         : nullptr) {
    reinterpret_cast<void (*)()>(report)();
  }
}

void note_unwrapped_function() {
  may_miss_calls = true;
}

bool has_unwrapped_function() {
  return may_miss_calls;
}

const hook::WorkerFunctions* current_worker() {
  return has_seen_module ? opened_worker.load() : nullptr;
}

ze_result_t get_extension_function(decltype(&zeDriverGetExtensionFunctionAddress) next,
                                   ze_driver_handle_t driver, const char* name, void** function) {
  using hook::WorkerFunctions;
  const ze_result_t result = next(driver, name, function);
  if (result == ZE_RESULT_SUCCESS && same(name, "zeModuleGetDeviceHandleExt")) {
    auto typed = reinterpret_cast<hook::GetModuleDevice>(*function);
    wrap<to_worker<&WorkerFunctions::get_module_device>>(typed);
    *function = reinterpret_cast<void*>(typed);
  } else if (result == ZE_RESULT_SUCCESS && same(name, "zeKernelGetModuleHandleExt")) {
    auto typed = reinterpret_cast<hook::GetKernelModule>(*function);
    wrap<to_worker<&WorkerFunctions::get_kernel_module>>(typed);
    *function = reinterpret_cast<void*>(typed);
  }
  return result;
}

} // namespace syclcache::level_zero::preload
