#include "hook/opencl/drivers.hpp"

#include "hook/opencl/layer.hpp"
#include "hook/opencl/routes.hpp"
#include "os/file.hpp"
#include "os/fork.hpp"
#include "os/library.hpp"
#include "os/log.hpp"
#include "os/system_calls.hpp"
#include "os/text.hpp"

#include <cstdlib>

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

namespace syclcache::opencl::layer {
namespace {

std::string text_of(cl_platform_id platform, cl_platform_info name) {
  return query_text(table_of(platform).clGetPlatformInfo, platform, name);
}

bool has_extension(cl_platform_id platform, std::string_view name) {
  return text_of(platform, CL_PLATFORM_EXTENSIONS).find(name) != std::string::npos;
}

/// Returns how much of the driver's table may be wrapped. The table has grown with each version of
/// OpenCL, and nothing else tells where it ends. Throws std::runtime_error.
std::size_t size_to_wrap(cl_platform_id platform) {
  const std::string version = text_of(platform, CL_PLATFORM_VERSION);
  if (!version.starts_with("OpenCL ")) {
    throw std::runtime_error("it names no version of OpenCL");
  }
  if (version >= "OpenCL 3.0") {
    return sizeof(Dispatch);
  }
  if (version >= "OpenCL 2.2") {
    return offsetof(Dispatch, clCreateBufferWithProperties);
  }
  // Some older drivers take specialization constants, and the layer would not see them being set.
  // So no program of SPIR-V may come to it through the table.
  if (has_extension(platform, "cl_khr_il_program")) {
    throw std::runtime_error("it takes SPIR-V, and is older than OpenCL 2.2");
  }
  if (version >= "OpenCL 2.0") {
    return version >= "OpenCL 2.1" ? offsetof(Dispatch, clCreateProgramWithIL)
                                   : offsetof(Dispatch, clCloneKernel);
  }
  return version >= "OpenCL 1.2" ? offsetof(Dispatch, clCreateCommandQueueWithProperties)
                                 : offsetof(Dispatch, clCreateSubDevices);
}

/// Returns the PROT_ flags of the mapping that holds all of these bytes. Throws std::runtime_error.
int protection_of(const char* start, std::size_t size) {
  constexpr std::size_t max_size = std::size_t{64} << 20;
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  // A line starts like "7f00-7f80 r--p".
  for (const std::string& line :
       split(os::read_file("/proc/self/maps", max_size).value_or(""), "\n")) {
    char* rest = nullptr;
    if (std::strtoull(line.c_str(), &rest, 16) <= address &&
        std::strtoull(rest + 1, &rest, 16) >= address + size) {
      return PROT_READ | (rest[2] == 'w' ? PROT_WRITE : 0) | (rest[3] == 'x' ? PROT_EXEC : 0);
    }
  }
  throw std::runtime_error("its table cannot be found in /proc/self/maps");
}

/// A constant table is made writable for the moment. Throws std::runtime_error.
void wrap_table(Dispatch& table, std::size_t size) {
  char* const start = reinterpret_cast<char*>(&table);
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(start) % ::getpagesize();
  // This takes the dynamic linker's lock, so it comes before ours.
  const bool is_variable =
      os::is_writable_static(start) && os::is_writable_static(start + size - 1);
  static os::Mutex& mutex = *new os::Mutex;
  const std::lock_guard lock(mutex);
  const int protection = is_variable ? PROT_READ | PROT_WRITE : protection_of(start, size);
  const bool is_constant = (protection & PROT_WRITE) == 0;
  if (is_constant && ::mprotect(start - offset, offset + size, protection | PROT_WRITE) != 0) {
    os::throw_errno("change", "its table");
  }
  const bool is_wrapped = wrap_driver_functions(table, size);
  if (is_constant) {
    ::mprotect(start - offset, offset + size, protection);
  }
  if (!is_wrapped) {
    throw std::runtime_error("the program has too many drivers");
  }
}

/// Keeps the driver from being unloaded. The layer knows devices and tables by their addresses,
/// which the next driver could get.
void keep_loaded(const Dispatch& table) {
  static constinit os::Memo<const void*, bool> kept;
  const auto* code = reinterpret_cast<const void*>(table.clGetDeviceInfo);
  kept.get(code, [code] {
    const auto driver = os::library_holding(code);
    if (driver && ::dlopen(driver->path.c_str(), RTLD_LAZY | RTLD_NOLOAD) == nullptr) {
      ::dlerror();
    }
    return true;
  });
}

/// Loaders unload only a driver that allows it.
bool is_unloadable(cl_platform_id platform) {
  return has_extension(platform, "cl_khr_icd_unloadable");
}

bool wrap_driver(cl_platform_id platform, bool is_starting) noexcept {
  const os::PreservedErrno preserved;
  try {
    if (!has_own_table(platform)) {
      throw std::runtime_error("it has no table of its own");
    }
    if (is_starting || is_unloadable(platform)) {
      keep_loaded(table_of(platform));
    }
    wrap_table(table_of(platform), size_to_wrap(platform));
    return true;
  } catch (const std::exception& error) {
    log::debug("a driver is reached only through a loader with layers: ", error.what());
    return false;
  }
}

constinit os::Memo<const Dispatch*, bool> tried_tables;

template <class FindContext>
void wrap_driver_once(const void* object, const FindContext& find_context) noexcept try {
  tried_tables.get(&table_of(object), [&] {
    const Devices devices = devices_of_context(next, find_context());
    if (devices.empty()) {
      throw std::runtime_error("the object leads to no device");
    }
    const auto platform =
        query<cl_platform_id>(next.clGetDeviceInfo, devices.front(), CL_DEVICE_PLATFORM);
    return wrap_driver(platform.value_or(nullptr), false);
  });
} catch (const std::exception& error) {
  log::debug("the driver of an object is not known: ", error.what());
}

} // namespace

bool has_own_table(cl_platform_id platform) {
  return platform != nullptr && *reinterpret_cast<void* const*>(platform) != nullptr &&
         table_of(platform).clGetPlatformInfo != nullptr &&
         table_of(platform).clGetDeviceInfo != nullptr;
}

bool wrap_starting_driver(cl_platform_id platform) noexcept {
  return wrap_driver(platform, true);
}

void prepare_starting_driver(cl_platform_id platform) noexcept try {
  const os::PreservedErrno preserved;
  if (has_own_table(platform) && is_unloadable(platform)) {
    keep_loaded(table_of(platform));
  }
} catch (const std::exception& error) {
  log::debug("a driver may be unloaded: ", error.what());
}

void wrap_driver_of(cl_context context) noexcept {
  if (context != nullptr) {
    wrap_driver_once(context, [context] { return context; });
  }
}

void wrap_driver_of(cl_program program) noexcept {
  if (program != nullptr) {
    wrap_driver_once(program, [program] {
      return query<cl_context>(next.clGetProgramInfo, program, CL_PROGRAM_CONTEXT)
          .value_or(nullptr);
    });
  }
}

} // namespace syclcache::opencl::layer
