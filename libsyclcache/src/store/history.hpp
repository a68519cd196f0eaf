#pragma once

#include "key/fields.hpp"
#include "store/tree.hpp"

#include <span>
#include <string>
#include <vector>

// What `syclcache explain` needs and the entries do not tell: the latest misses and the latest
// removals, each in a ring (store/ring.hpp). A hit has nothing to do with either.
namespace syclcache {

/// What the lookup met. The numbers of these three enumerations are in the files.
enum class Obstacle { None, Unreadable, Damaged, Refused, RebuildMode, Outdated };

/// What became of the request.
enum class MissOutcome {
  Stored,
  NotStored,
  BuildFailed,
  Denied,
  Uncacheable,
  /// Another process is to store it, and has not yet said what came of that.
  HandedOver,
  /// The driver crashed or stalled in that process, so it is not tried again.
  GivenUp,
};

enum class Remover { Eviction, Maintenance };

struct Miss {
  /// When the lookup gave up, and when the build was over.
  os::Time time;
  os::Time finished;
  std::string program;
  /// The path of the program's file. It is empty in the records of release 0.1.0.
  std::string executable;
  /// When its process first missed, which also tells one run of a program from another.
  os::Time run;
  /// The store's count of hits when this was recorded. It tells how many have come since.
  std::uint64_t hits_before = 0;
  /// Nothing for an uncacheable build.
  std::optional<Digest> key;
  /// Empty if there were too many to keep.
  Fields key_fields;
  /// The keys of the precompiled entries that would have done as well.
  std::vector<Digest> alternatives;
  /// The device's `intel_gpu_*` name, if it has one.
  std::string target;
  /// Where the compiler worked, and the -I folders by the start of their headers' names in the key,
  /// such as "header.$I0". Only for a request with headers.
  std::string working_folder;
  Fields include_folders;
  /// The first few, if the driver was asked.
  std::vector<std::string> kernels;
  Obstacle obstacle = Obstacle::None;
  std::string obstacle_detail;
  MissOutcome outcome = MissOutcome::Stored;
  /// Why it was uncacheable, or was not stored.
  std::string reason;
};

/// A record with the key and the time of one that was handed over completes that one: it has the
/// outcome, the reason, the kernels and the end.
void record_miss(const Tree& tree, const Miss& miss);

/// A miss as the record holds it. Decoding throws FormatError.
std::string encode_miss(const Miss& miss);
Miss decode_miss(std::string_view record);

/// The oldest first.
std::vector<Miss> read_misses(const Tree& tree);

/// Removes the record of misses, which has the options and paths of builds.
void forget_misses(const Tree& tree);

/// Entries that were removed together.
struct Removal {
  os::Time time;
  Remover remover = Remover::Eviction;
  /// Half of each key, which is enough to tell them apart.
  std::vector<std::uint64_t> half_keys;

  bool includes(const Digest& key) const;
};

/// A failure is only logged: it is no reason to fail the removal.
void record_removal(const Tree& tree, Remover remover, std::span<const Digest> keys);

std::vector<Removal> read_removals(const Tree& tree);

} // namespace syclcache
