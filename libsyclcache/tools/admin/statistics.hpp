#pragma once

#include "store/counters.hpp"

#include <optional>
#include <string>
#include <vector>

namespace syclcache::admin {

/// What one driver has made for one kind of device. All three names are empty for the entries that
/// cannot be read.
struct DeviceShare {
  std::string api;
  /// The device's name, or the target of precompiled entries.
  std::string device;
  std::string driver;
  std::uint64_t entries = 0;
  /// In whole blocks, without the shards themselves.
  std::uint64_t size = 0;
  os::Duration build_time{};
};

struct Statistics {
  std::string root;
  Counters counters;
  std::uint64_t entries = 0;
  /// As the size limit counts it.
  std::uint64_t size = 0;
  /// The largest first. Nothing if there are too many entries.
  std::optional<std::vector<DeviceShare>> devices;
  std::vector<std::string> errors;

  /// From 0 to 1.
  double hit_rate() const;
};

/// The breakdown by device reads every entry's header, and so is made only for a cache of at most
/// `breakdown_limit` entries. Writes nothing. Throws UnusableRoot.
Statistics gather_statistics(const std::string& root, std::uint64_t breakdown_limit);

} // namespace syclcache::admin
