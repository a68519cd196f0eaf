#pragma once

#include "admin/catalog.hpp"
#include "store/profile.hpp"

#include <string>
#include <vector>

// These functions find the profiles among a store's entries. See store/profile.hpp.
namespace syclcache::admin {

/// Returns whether the entry is a profile. It reads the header of only one entry in 256.
bool is_profile(const Catalog& catalog, const StoredEntry& entry);

/// A profile, and the file that holds it.
struct StoredProfile {
  StoredEntry file;
  Profile profile;
};

/// Returns the sound profiles in the store at `root`, the most recently used first. Throws
/// UnusableRoot or std::system_error.
std::vector<StoredProfile> read_profiles(const std::string& root);

} // namespace syclcache::admin
