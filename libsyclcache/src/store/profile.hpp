#pragma once

#include "key/key.hpp"
#include "store/store.hpp"

#include <optional>
#include <string>
#include <vector>

// This header reads and writes profiles. A profile is what one program has asked of the compilers,
// in order. It holds no machine code, so it outlives drivers and GPUs.
//
// A profile is stored as an entry, and so is checked, evicted, packed and pushed like any other.
// Its key has the `api` "profile" and the program's name. All such keys fall into one shard, so
// that profiles are found without reading every entry.
namespace syclcache {

inline constexpr std::string_view profile_api = "profile";
inline constexpr unsigned profile_shard = 0;

/// These bound a profile. What the program has not asked for in the longest time goes first.
inline constexpr std::size_t max_profile_steps = 4096;
inline constexpr std::size_t max_profile_size = std::size_t{16} << 20;
/// A larger request is almost always a DPC++ image, which is found again by its kernels' names.
inline constexpr std::size_t max_step_record_size = max_profile_size / 4;

/// One request of a program.
struct ProfileStep {
  /// This is the encoded key under which it was last looked up.
  std::string key;
  /// These are the names of some of its kernels.
  std::vector<std::string> kernels;
  /// This is the result of record_request(), or empty if the profile had no room for it.
  std::string record;
  os::Time last_asked;
};

struct Profile {
  std::string program;
  /// These are the paths of the program's file, and of libraries in which it had device images.
  std::vector<std::string> files;
  std::vector<ProfileStep> steps;

  /// Adds what only an older profile of the program has, at the end and as far as the bounds allow.
  void merge_older(const Profile& older);
};

/// Returns the few of an image's kernels by which a step names it, spread evenly.
std::vector<std::string> sample_of_kernels(const std::vector<std::string>& kernels);

Key profile_key(std::string_view program);

/// Returns whether these fields are those of a profile's key.
inline bool is_profile_key(const Fields& key) {
  return value_of(key, key_field::api) == profile_api;
}

/// Returns the `binary` of the profile's entry.
std::string encode_profile(const Profile& profile);
/// Parses that. Throws FormatError.
Profile decode_profile(std::string_view binary);

/// Returns the program's profile, merged from all the stores that have one. The first store's comes
/// first. One that cannot be read is passed over.
std::optional<Profile> read_profile(const std::vector<const Store*>& stores,
                                    std::string_view program);

/// Stores the profile in place of any earlier one. Throws std::runtime_error.
void write_profile(const Tree& tree, const Profile& profile, std::uint64_t max_size);

} // namespace syclcache
