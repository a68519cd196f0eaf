#pragma once

#include "store/counters.hpp"

#include <optional>
#include <string>
#include <vector>

// This header declares the figures that `stats` shows.
namespace syclcache::admin {

/// DeviceShare sums up the entries that one driver has made for one kind of device. The entries
/// that cannot be read form a share whose three names are empty.
struct DeviceShare {
  std::string api;
  /// This is the device's name, or the target for precompiled entries.
  std::string device;
  std::string driver;
  std::uint64_t entries = 0;
  /// The size is in whole disk blocks, and leaves out the folders that hold the entries.
  std::uint64_t size = 0;
  os::Duration build_time{};
};

/// Statistics holds the counters and the totals of one store.
struct Statistics {
  std::string root;
  Counters counters;
  std::uint64_t entries = 0;
  std::uint64_t profiles = 0;
  /// The size is counted as the size limit counts it, and so includes the profiles.
  std::uint64_t size = 0;
  /// The largest share comes first. The list is absent if there are too many entries to read.
  std::optional<std::vector<DeviceShare>> devices;
  std::vector<std::string> errors;

  /// Returns the share of lookups that hit, from 0 to 1.
  double hit_rate() const;
};

/// Reads the store's counters and sums up its entries, without writing. The breakdown by device
/// reads every entry's header, so it is made only for a cache of at most `breakdown_limit` entries.
/// Throws UnusableRoot.
Statistics gather_statistics(const std::string& root, std::uint64_t breakdown_limit);

} // namespace syclcache::admin
