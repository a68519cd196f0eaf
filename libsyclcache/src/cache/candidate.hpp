#pragma once

#include "cache/device_profile.hpp"
#include "store/entry.hpp"
#include "store/store.hpp"

#include <deque>
#include <optional>
#include <string>
#include <vector>

// The keys under which a request's result may be found: that of the device's own build, and those
// of entries that were compiled ahead of time.

namespace syclcache {

/// A key to look up, with the conditions that an entry under it must meet. The offline compiler
/// ocloc and a driver cannot name the files of IGC, the Intel Graphics Compiler, alike in a key. So
/// the entry lists those files, and a hit checks the list.
struct Candidate {
  Key key;
  /// If not empty, lists the compilers of which the entry must record one.
  std::string compiler;
  /// If set, each of the compiler's files that the entry records must be in this list.
  std::optional<std::string> compiler_files;
  /// The latest time of modification among those files, where it is known.
  os::Time files_modified;

  bool has_compiler_of(const Entry& entry) const {
    return compiler.empty() || lists_compiler(compiler, entry.details.compiler);
  }

  /// Returns why the entry may hold other code than a build would give, or an empty string. Throws
  /// FormatError.
  std::string why_outdated(const Entry& entry) const;
};

/// Returns the candidate under which the device's own build of the request is stored.
Candidate own_candidate(const BuildRequest& request, const DeviceProfile& device);

/// Returns the candidates for precompiled entries, with that for the device's own driver version
/// first. Code from another compiler is used only if the user has asked for that by precompiling
/// for any driver.
std::vector<Candidate> precompiled_candidates(const BuildRequest& request,
                                              const DeviceProfile& profile);

/// Returns whether the store has an entry under the key, without reading it.
bool has_file_for(const Store& store, const Key& key);

/// If the request is precompiled for other targets, returns a message that names them and the
/// device's own. It looks for dozens of files, so call it only for a miss that is going to be
/// reported.
std::string describe_other_targets(const BuildRequest& request, const DeviceProfile& profile,
                                   const std::deque<Store>& stores);

} // namespace syclcache
