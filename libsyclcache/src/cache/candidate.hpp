#pragma once

#include "cache/device_profile.hpp"
#include "store/entry.hpp"

#include <optional>

namespace syclcache {

/// A key under which an answer may be found, and what an entry must record beside it. ocloc and a
/// driver cannot name IGC's files alike in a key, so the entry lists them and a hit checks the
/// list.
struct Candidate {
  Key key;
  /// If not empty, only an entry that records this compiler, or one of these, will do.
  std::string compiler;
  /// If set, each of the compiler's files that the entry records must be in this list.
  std::optional<std::string> compiler_files;
  /// The latest time of modification among those files, where it is known.
  os::Time files_modified;

  bool has_compiler_of(const Entry& entry) const {
    return compiler.empty() || lists_compiler(compiler, entry.details.compiler);
  }

  /// If the entry may hold other code than a build would give, the reason. Throws FormatError.
  std::string why_outdated(const Entry& entry) const;
};

/// Where the device's own build of the request is stored.
Candidate own_candidate(const BuildRequest& request, const DeviceProfile& device);

} // namespace syclcache
