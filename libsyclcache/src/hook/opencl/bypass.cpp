#include "hook/opencl/layer.hpp"

/// Whether the linked library is taking this thread's calls through the cache itself: see
/// backend/hook_bypass.hpp.
extern "C" [[gnu::visibility("default")]] bool* syclcache_opencl_busy() {
  static constinit thread_local bool busy = false;
  return &busy;
}

namespace syclcache::opencl::layer {
namespace {

/// The layer's own entry points.
Dispatch intercepting{};

template <auto function>
void bypass_when_busy(Dispatch& table) {
  table.*function = [](auto... arguments) {
    return ((*syclcache_opencl_busy() ? next : intercepting).*function)(arguments...);
  };
}

} // namespace

// A program that is made so has no record, and the other entry points leave it alone anyway.
void allow_bypass(Dispatch& table) {
  intercepting = table;
  bypass_when_busy<&Dispatch::clCreateProgramWithSource>(table);
  bypass_when_busy<&Dispatch::clCreateProgramWithIL>(table);
  bypass_when_busy<&Dispatch::clCreateProgramWithBinary>(table);
  bypass_when_busy<&Dispatch::clSetProgramSpecializationConstant>(table);
  bypass_when_busy<&Dispatch::clBuildProgram>(table);
  bypass_when_busy<&Dispatch::clCompileProgram>(table);
  bypass_when_busy<&Dispatch::clLinkProgram>(table);
}

} // namespace syclcache::opencl::layer
