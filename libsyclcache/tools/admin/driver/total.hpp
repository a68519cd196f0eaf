#pragma once

#include "os/directory.hpp"

#include <cstdint>

namespace syclcache::admin::driver {

/// `config.file`, locked. It holds the sum of the items' sizes as a 64-bit integer, and the driver
/// holds flock(2) on it for the whole of each write and eviction. The driver never counts again,
/// unless the file is missing: so we never create it, and it keeps its owner.
class LockedTotal {
public:
  /// Nothing if there is no such file. Writers are kept waiting until this is destroyed. Throws
  /// std::runtime_error if the lock stays taken, or if the file is not the driver's.
  static std::optional<LockedTotal> take(const os::Directory& root, os::Access access);

  const std::string& path() const { return file_.path(); }

  /// As the driver would read it.
  std::uint64_t read() const;
  void write(std::uint64_t total) const;

private:
  explicit LockedTotal(os::File file) : file_(std::move(file)) {}

  os::File file_;
};

/// Whether the folder has a `config.file` that could be the driver's. Takes no lock.
bool has_plausible_total(const os::Directory& root);

} // namespace syclcache::admin::driver
