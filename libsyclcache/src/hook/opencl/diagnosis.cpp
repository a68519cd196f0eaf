#include "cache/diagnosis.hpp"

#include "hook/opencl/layer.hpp"
#include "os/library.hpp"
#include "os/log.hpp"

namespace syclcache::opencl::layer {

void report_loader(const void* code, bool is_served) noexcept try {
  if (!is_diagnosed()) {
    return;
  }
  std::string path;
  for (const os::Library& library : os::loaded_libraries()) {
    if (library.contains(code)) {
      path = library.path;
    }
  }
  report_event(is_served ? EventKind::HookReached : EventKind::LoaderRefused, Api::OpenCl, path);
} catch (const std::exception& error) {
  log::debug("the loader is missing from the diagnosis: ", error.what());
}

void report_binaries(Dispatch& table) {
  table.clCreateProgramWithBinary = [](auto... arguments) {
    cl_program program = next.clCreateProgramWithBinary(arguments...);
    if (program != nullptr) {
      report_event(EventKind::Binary, Api::OpenCl);
    }
    return program;
  };
}

} // namespace syclcache::opencl::layer
