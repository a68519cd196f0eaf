#pragma once

// The caches in which faults happen, and what is asked of them afterwards.
#include "unit/scripted_builder.hpp"

#include <set>

namespace syclcache::test {

using Numbers = std::set<int>;

/// Such a cache holds the entries of request_number(0) and up, to less than this.
inline constexpr int scene_numbers = 6;

/// Each number has its own, which is too long for the first read of an entry.
std::string code_number(int number);

struct Answer {
  BuildResult result;
  std::string program;
};

/// One request in a process of its own, whose compiler makes code_number().
Answer ask_for_code(
    const Settings& settings, int number, const std::function<void()>& while_building = [] {});

/// Entries that were last used hours ago, in the order of their numbers.
void store_old_entries(const std::string& root, const Numbers& numbers);

std::string path_of_entry(const std::string& root, int number);
void damage_entry(const std::string& root, int number);

/// A lease and half an entry, as a builder on this host leaves them when it is killed.
void leave_dead_builder(const std::string& root, int number);

struct Contents {
  /// With every byte in order, and the right code.
  Numbers sound;
  Numbers damaged;

  explicit Contents(const std::string& root);
};

/// Of those in `before`, the ones that are not in `after`.
Numbers lost(const Numbers& before, const Numbers& after);

/// Requires that a prune, a second later, leaves no lease and no temporary file.
void require_litter_is_collected(const std::string& root);

/// A folder for a cache. It is in memory where that can be had, since there are thousands of
/// trials.
struct Scene : Scratch {
  Scene();

  std::string root = *this / "root";
};

/// A new folder with what another one holds, dates included.
struct Copy : Scene {
  explicit Copy(const Scene& original);
};

} // namespace syclcache::test
