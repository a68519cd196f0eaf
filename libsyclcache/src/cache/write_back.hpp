#pragma once

#include "cache/builder.hpp"
#include "cache/present_device.hpp"
#include "cache/reporting.hpp"
#include "store/history.hpp"
#include "store/store.hpp"

// Stores the result of a build, in this process or in another. The CPU driver PoCL compiles a
// kernel at its first launch, but when it is asked for a program's binary it compiles them all.
// That triples the time of a cold run, and a kernel that the program never launches can crash or
// stall it. So the program hands the request to a worker, which builds it again at idle priority.
namespace syclcache {

/// Everything that a new entry needs, except for the compiler's output.
struct WriteBack {
  Key key;
  EntryDetails details;
  /// The request as record_request() encodes it, or an empty string.
  std::string recorded_request;
  Existing existing = Existing::Keep;
  std::uint64_t max_size = 0;
  EntryUse use = EntryUse::Used;
  bool may_evict = true;
};

/// The reason that is given when the cache is full and the entry may not evict others.
inline constexpr std::string_view no_room_reason =
    "the cache is full, and making room would evict the records that are being built again. Raise "
    "its limit with 'syclcache limit SIZE', or choose what goes with 'syclcache prune'.";

/// Stores a build's output as an entry. Returns why it was not stored, or an empty string. Throws
/// if the store fails.
std::string store_product(const Tree& tree, WriteBack entry, const BuildProduct& product,
                          Tally& tally);

/// The task that a program gives to the helper process that stores an entry for it.
struct HandOver {
  WriteBack entry;
  std::string root;
  PresentDevice device;
  /// The time of the miss, by which the helper finds the miss's record.
  os::Time time;
  /// The program's process id.
  pid_t program = 0;
};

/// Starts the helper, unless one is at work on the key. Throws if it cannot.
void hand_over(const Tree& tree, const HandOver& task);

/// Has the helper compile the task's request at once, and waits for it. The helper stores nothing.
/// Throws std::runtime_error.
BuildProduct build_in_helper(const HandOver& task);

/// Returns the helper's answer to build_in_helper(). `failure` is empty if the build has succeeded.
std::string encode_helpers_answer(const BuildProduct& product, std::string_view failure);

/// Parses the task that either function has sent. Throws FormatError.
HandOver decode_hand_over(std::string_view encoded);

/// Returns the reason if a helper has given up on the key.
std::optional<std::string> why_given_up(const Tree& tree, const Digest& key);

} // namespace syclcache
