#include "backend/settings_watch.hpp"
#include "hook/opencl/layer.hpp"

// A program may set a variable for the time of one call. Intel's CPU runtime reads most of its
// settings when the first context is made, and PoCL when it is first asked for its devices.
namespace syclcache::opencl::layer {
namespace {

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

} // namespace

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

} // namespace syclcache::opencl::layer
