#pragma once

#include "cache/builder.hpp"
#include "cache/tally.hpp"
#include "store/draft.hpp"
#include "store/history.hpp"

// Storing the result of a build, here or in another process. PoCL compiles a kernel at its first
// launch, but asked for a program's binary it compiles them all. That triples the time of a cold
// run, and a kernel that the program never launches can crash or stall it. So the program hands
// the request to `syclcache-driver-helper`, which builds it again at the lowest priority.
namespace syclcache {

/// All of a new entry but what the compiler has made.
struct WriteBack {
  Key key;
  EntryDetails details;
  /// From record_request(), or empty.
  std::string recorded_request;
  Existing existing = Existing::Keep;
  std::uint64_t max_size = 0;
  /// Whether it is made ahead of time.
  bool is_unused = false;
  bool may_evict = true;
};

/// Why an entry that may not evict was not stored in a full cache.
inline constexpr std::string_view no_room_reason =
    "the cache is full, and making room would evict the records that are being built again. Raise "
    "its limit with 'syclcache limit SIZE', or choose what goes with 'syclcache prune'.";

/// Returns why the entry was not stored, or nothing. Throws if the store fails.
std::string store_product(const Tree& tree, WriteBack entry, const BuildProduct& product,
                          Tally& tally);

/// What a program tells the process that stores an entry for it.
struct HandOver {
  WriteBack entry;
  std::string root;
  /// The path of the driver's library, and of the OpenCL loader's.
  std::string driver;
  std::string loader;
  /// That of the miss, by which its record is found.
  os::Time time;
  /// The program's process id.
  pid_t program = 0;
};

/// The file name of that program, which is installed beside the hooks.
inline constexpr std::string_view driver_helper_name = "syclcache-driver-helper";
/// Its one argument for this task. The descriptors after the standard ones are the encoded
/// HandOver, and its place in the queue (store/write_back_queue.hpp).
inline constexpr char write_back_task[] = "write-back";

/// Starts the helper, unless one is at work on the key. Throws if it cannot.
void hand_over(const Tree& tree, HandOver task);

/// Throws FormatError.
HandOver decode_hand_over(std::string_view encoded);

/// If a helper has given up on the key, the reason.
std::optional<std::string> why_given_up(const Tree& tree, const Digest& key);

} // namespace syclcache
