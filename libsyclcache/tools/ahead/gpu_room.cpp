#include "ahead/gpu_room.hpp"

#include "os/text.hpp"

#include <dlfcn.h>

namespace syclcache {
namespace {

/// This is nvmlMemory_t.
struct GpuMemory {
  unsigned long long total = 0;
  unsigned long long free = 0;
  unsigned long long used = 0;
};

/// Calls a function of the library, and returns whether it exists and has succeeded.
template <class... Arguments>
bool call_nvml(void* library, const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(::dlsym(library, name));
  return function != nullptr && function(arguments...) == 0;
}

std::string nvml_name(std::string_view uuid) {
  std::string name = "GPU";
  for (const std::size_t size : {4, 2, 2, 2, 6}) {
    name += '-' + to_hex(uuid.substr(0, size));
    uuid.remove_prefix(std::min(size, uuid.size()));
  }
  return name;
}

} // namespace

std::string GpuRoom::why_lacking() {
  const std::lock_guard lock(mutex_);
  if (!since_answer_ || since_answer_->elapsed() > std::chrono::milliseconds(100)) {
    answer_ = ask();
    since_answer_.emplace();
  }
  return answer_;
}

std::string GpuRoom::ask() {
  if (device_ == nullptr) {
    handle_ = ::dlopen(library_.c_str(), RTLD_LAZY);
    if (handle_ == nullptr || !call_nvml(handle_, "nvmlInit_v2") ||
        !call_nvml(handle_, "nvmlDeviceGetHandleByUUID", nvml_name(uuid_).c_str(), &device_)) {
      return concat(library_, " does not tell about the GPU");
    }
  }
  int compute_mode = 0;
  GpuMemory memory;
  if (!call_nvml(handle_, "nvmlDeviceGetComputeMode", device_, &compute_mode) ||
      !call_nvml(handle_, "nvmlDeviceGetMemoryInfo", device_, &memory)) {
    return concat(library_, " does not tell about the GPU's memory");
  }
  if (compute_mode != 0) {
    return "the GPU admits only one process";
  }
  return memory.free < memory.total / 2 ? "over half of the GPU's memory is in use" : "";
}

} // namespace syclcache
