#pragma once

#include "precompile/demand.hpp"

#include <string>
#include <vector>

namespace syclcache {

/// A build that a program once asked for, and where.
struct Record {
  /// For people: the entry, and what is in it.
  std::string name;
  BuildRequest request;
  Api api = Api::OpenCl;
  /// Null for a device that is not a known Intel GPU.
  const Target* target = nullptr;
  /// The settings that changed its code.
  Fields settings;
};

struct Records {
  /// Equal images share their bytes.
  std::vector<Record> builds;
  /// The entries that have no usable record.
  std::vector<Omission> omissions;
};

/// In the order of their keys. Throws UnusableRoot.
Records read_records(const std::string& root);

} // namespace syclcache
