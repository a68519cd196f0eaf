#pragma once

// The caches in which faults happen, and what is asked of them afterwards.
#include "unit/scripted_builder.hpp"

#include <set>

// This header sets up the small caches into which the tests inject faults, and inspects them
// afterwards.
namespace syclcache::test {

using Numbers = std::set<int>;

/// The caches hold entries for request_number(0) to request_number(entry_count - 1).
inline constexpr int entry_count = 6;

/// Returns the binary for a number. It is too long to fit into the first read of an entry.
std::string code_number(int number);

/// Holds the result of a request, and the code that the program ended up with.
struct RequestOutcome {
  BuildResult result;
  std::string program;
};

/// Makes one request through a new Cache, as a new process would. The compiler returns
/// code_number().
RequestOutcome ask_for_code(
    const Settings& settings, int number, const std::function<void()>& while_building = [] {});

/// Stores entries that were last used hours ago, in the order of their numbers.
void store_old_entries(const std::string& root, const Numbers& numbers);

std::string path_of_entry(const std::string& root, int number);
void damage_entry(const std::string& root, int number);

/// Leaves a lease and half an entry, as a builder on this machine does when it is killed.
void leave_dead_builder(const std::string& root, int number);

/// Sorts the entries that a cache holds into sound and damaged ones.
struct CacheContents {
  /// These entries pass every check and hold the right code.
  Numbers sound;
  Numbers damaged;

  explicit CacheContents(const std::string& root);
};

/// Returns the numbers that are in `before` and not in `after`.
Numbers lost(const Numbers& before, const Numbers& after);

/// Requires that a prune, a minute later, leaves no lease and no temporary file.
void require_stale_files_are_removed(const std::string& root);

/// Owns a temporary folder for a cache. It is in memory if possible, since there are thousands of
/// trials.
struct CacheFolder : Scratch {
  CacheFolder();

  std::string root = *this / "root";
};

/// Owns a copy of another folder, with the same dates.
struct CacheCopy : CacheFolder {
  explicit CacheCopy(const CacheFolder& original);
};

} // namespace syclcache::test
