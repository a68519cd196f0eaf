#pragma once

#include "ahead/run.hpp"
#include "cache/cache.hpp"
#include "store/profile.hpp"

#include <set>

namespace syclcache {

/// Gathers the requests of one run of a program, and saves them as its profile.
class ProfileRecorder {
public:
  /// The cache must outlive the recorder.
  ProfileRecorder(const Cache& cache, const RunFacts& run);

  /// Adds a request, unless it is known. `record` is empty if it must be taken from the entry.
  void add(const std::string& key, std::string_view record);
  /// Removes a request that has failed to build, as those do with which programs probe a compiler.
  void remove(std::string_view key);
  /// Adds a file in which the program has device images.
  void add_file(const std::string& path);

  bool has_news() const { return has_news_; }

  /// Returns whether a build may have ended since the last save, which would add its kernels.
  bool may_learn_more() const { return !incomplete_.empty(); }

  /// Stores the profile, with this run in front of what earlier ones have asked for. It does not
  /// create a cache that has been deleted. A failure is only logged.
  void save() noexcept;

private:
  /// Returns false if the step has no entry yet.
  bool complete(ProfileStep& step);
  bool is_outdated(const ProfileStep& step) const;

  const Cache& cache_;
  Profile run_;
  os::Time start_;
  std::set<Digest> requests_;
  std::set<Digest> failed_;
  /// These are the positions of the steps whose entries have not been seen yet.
  std::vector<std::size_t> incomplete_;
  std::size_t size_of_records_ = 0;
  bool has_news_ = false;
};

/// Returns the key and the details of an entry in any of the cache's stores.
std::optional<EntrySummary> find_summary(const Cache& cache, const Digest& key);

} // namespace syclcache
