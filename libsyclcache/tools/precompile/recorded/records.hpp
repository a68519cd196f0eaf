#pragma once

#include "os/environment.hpp"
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
  /// The program that asked, and the name of its device. DPC++'s cache does not tell the former.
  std::string program;
  std::string device;
  /// What it cost there, if that is known.
  std::optional<os::Duration> time;
  /// It comes from DPC++'s own cache, whatever its kernels are called.
  bool is_known_as_dpcpp = false;
  /// What that cache could not tell.
  std::vector<std::string> guesses;
};

struct Records {
  /// Equal images share their bytes.
  std::vector<Record> builds;
  /// The entries that have no usable record.
  std::vector<Omission> omissions;
};

/// Those of our cache at `root` and then those of DPC++'s, each in the order of their keys.
/// `environment` is the one that the programs are going to have. Throws UnusableRoot.
Records read_records(const std::string& root, const os::Environment& environment);

} // namespace syclcache
