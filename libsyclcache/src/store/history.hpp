#pragma once

#include "key/fields.hpp"
#include "store/tree.hpp"

#include <span>
#include <string>
#include <vector>

// This header records a store's latest misses and removals. `syclcache explain` needs these, and
// cannot learn them from the entries. Each kind is kept in a ring (store/bookkeeping.hpp), and a
// hit touches neither.
//
// The numbers of the three enumerations are written to disk, so do not change them.
namespace syclcache {

/// Says why a lookup could not use an entry. It is `None` if there simply was no entry.
enum class LookupProblem { None, Unreadable, Damaged, Refused, RebuildMode, Outdated };

/// Says what became of a request after its miss.
enum class MissOutcome {
  Stored,
  NotStored,
  BuildFailed,
  Denied,
  Uncacheable,
  /// Another process is to store the result, and has not yet reported how that went.
  HandedOver,
  /// The driver crashed or stalled in that other process, so storing is not tried again.
  GivenUp,
};

/// Says whether entries were evicted by a writer, or removed by a command such as `prune`.
enum class RemovalCause { Eviction, Maintenance };

/// Describes one request that the cache did not answer.
struct Miss {
  /// `time` is when the lookup failed, and `finished` is when the build ended.
  os::Time time;
  os::Time finished;
  std::string program;
  /// This is the path of the program's file. It is empty in the records of release 0.1.0.
  std::string executable;
  /// This is the time of the process's first miss, and so tells one run of a program from another.
  os::Time run;
  /// This is the store's count of hits at the time of the miss. It tells how many have come since.
  std::uint64_t hits_before = 0;
  /// An uncacheable build has no key.
  std::optional<Digest> key;
  /// This is empty if the fields were too large to record.
  Fields key_fields;
  /// These are the keys of precompiled entries that would also have answered the request.
  std::vector<Digest> alternatives;
  /// This is the device's `intel_gpu_*` name, if it has one.
  std::string target;
  /// These two are set only for a request with headers. They hold the compiler's working folder and
  /// the -I folders. Each -I folder is listed under its headers' prefix in the
  /// key, such as "header.$I0".
  std::string working_folder;
  Fields include_folders;
  /// These are the names of the first few kernels, if the driver was asked for them.
  std::vector<std::string> kernels;
  LookupProblem obstacle = LookupProblem::None;
  std::string obstacle_detail;
  MissOutcome outcome = MissOutcome::Stored;
  /// This says why the build was uncacheable, or was not stored.
  std::string reason;
  /// This says why an image of SPIR-V was built whole, and not in parts.
  std::string why_whole;
};

/// Records a miss. If an earlier record has the same key and time, and the outcome `HandedOver`,
/// this one completes it with its outcome, reason, kernels and finishing time.
void record_miss(const Tree& tree, const Miss& miss);

/// Returns the record for a miss.
std::string encode_miss(const Miss& miss);
/// Parses the record of a miss. Throws FormatError.
Miss decode_miss(std::string_view record);

/// Returns the recorded misses, the oldest first.
std::vector<Miss> read_misses(const Tree& tree);

/// Removes the record of misses, which reveals the options and paths of builds.
void forget_misses(const Tree& tree);

/// Describes entries that were removed together.
struct Removal {
  os::Time time;
  RemovalCause remover = RemovalCause::Eviction;
  /// These are the first 64 bits of each key, which is enough to tell them apart.
  std::vector<std::uint64_t> half_keys;

  bool includes(const Digest& key) const;
};

/// Records that entries were removed. A failure is only logged, since the removal itself has
/// succeeded.
void record_removal(const Tree& tree, RemovalCause remover, std::span<const Digest> keys);

std::vector<Removal> read_removals(const Tree& tree);

} // namespace syclcache
