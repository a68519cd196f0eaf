#pragma once

#include "os/clock.hpp"

#include <mutex>
#include <optional>
#include <string>

namespace syclcache {

/// Tells whether workers may hold contexts on an NVIDIA GPU. It asks the driver's management
/// library, which needs no context and counts the memory of all programs. It is thread-safe.
class GpuRoom {
public:
  /// `uuid` is the GPU's 16 bytes. Nothing is loaded until it is needed.
  explicit GpuRoom(std::string uuid, std::string library = "libnvidia-ml.so.1")
      : uuid_(std::move(uuid)), library_(std::move(library)) {}

  /// Returns why workers must stay away, or an empty string if at least half of the memory is free
  /// and the GPU admits several processes. The answer may be a tenth of a second old.
  std::string why_lacking();

private:
  std::string ask();

  std::string uuid_;
  std::string library_;
  std::mutex mutex_;
  void* handle_ = nullptr;
  void* device_ = nullptr;
  std::optional<os::Stopwatch> since_answer_;
  std::string answer_;
};

} // namespace syclcache
