#pragma once

#include "series.hpp"
#include "support/cache.hpp"

#include <map>

namespace syclcache::benchmark {

/// A cache of sample entries, and the commands that are timed on it. All are measured in
/// milliseconds, with their output thrown away.
class SampleCache {
public:
  SampleCache(int count, std::uint64_t binary_size);

  int count() const { return count_; }

  Contender verb(const std::string& name, const test::Arguments& arguments = {});
  /// `find` on the root, with these tests and actions.
  Contender find(const std::string& name, const test::Arguments& arguments);

  Contender find_sizes() { return find("find -size", {"-size", "+0"}); }
  /// One page of each file, which is what `list` reads.
  Contender read_headers();
  Contender read_all();

  /// The option that makes `prune` remove a tenth.
  test::Arguments tenth_less() const;

  /// The same, but the entries are put back afterwards. It throws if none were removed.
  Contender with_refill(Contender remover);

  /// For each of the verbs, the most megabytes that it has taken.
  const std::map<std::string, double>& peaks() const { return peaks_; }

private:
  struct Cost {
    double milliseconds = 0;
    double megabytes = 0;
  };

  static Cost cost_of(const os::Command& command);
  void fill();

  test::Cache cache_;
  int count_;
  std::uint64_t binary_size_;
  std::uint64_t size_ = 0;
  std::map<std::string, double> peaks_;
};

} // namespace syclcache::benchmark
