#include "os/text.hpp"
#include "sample_entries.hpp"
#include "sections.hpp"
#include "store/layout.hpp"
#include "store/store.hpp"
#include "timing.hpp"

#include <algorithm>
#include <ctime>
#include <stdexcept>
#include <utility>

namespace syclcache::benchmark {
namespace {

constexpr std::uint64_t evicted_binary_size = 12'000;

/// A cache of samples that is exactly at its limit.
class FullCache {
public:
  explicit FullCache(int count)
      : count_(count), next_(count), limit_(fill_with_samples(root_, count, evicted_binary_size)) {
    write_back(root_);
  }

  std::string name() const { return concat(count_, " entries"); }

  /// The microseconds of a hit, on average over the first `count` samples.
  double time_hits(int count) const {
    std::vector<Key> keys;
    keys.reserve(count);
    for (int number = 0; number < count; ++number) {
      keys.push_back(sample_key(number));
    }
    const os::Stopwatch watch;
    for (const Key& key : keys) {
      if (!store_.find(key, true)) {
        throw std::runtime_error("a sample entry is missing");
      }
    }
    return 1000 * in_milliseconds(watch.elapsed()) / count;
  }

  /// The milliseconds that a program spends on storing one more, from opening the cache.
  double time_store() {
    const Key key = sample_key(next_);
    const std::string entry = sample_entry(next_++, evicted_binary_size);
    const std::clock_t processor_start = std::clock();
    const os::Stopwatch watch;
    evictions_ +=
        publish(Tree::open_or_create(root_), key.digest(), entry, Existing::Keep, limit_).evictions;
    const double time = in_milliseconds(watch.elapsed());
    worst_processor_time_ =
        std::max(worst_processor_time_,
                 1000 * static_cast<double>(std::clock() - processor_start) / CLOCKS_PER_SEC);
    return time;
  }

  /// As hits would, which leave the table of usage wrong about every shard's oldest entry.
  void use_all() const {
    const Tree tree = Tree::open_or_create(root_);
    for (unsigned index = 0; index < shard_count; ++index) {
      const auto shard = tree.scan(index);
      for (const StoredEntry& entry : shard ? shard->entries : std::vector<StoredEntry>()) {
        os::File::open(entry_path(root_, entry.key), os::Links::Refuse).value().touch();
      }
    }
  }

  void lose_table() const { Tree::open_or_create(root_).directory().remove_file(usage_name); }

  /// Says what the stores since the last call did. Throws if none evicted.
  std::string take_account() {
    if (evictions_ == 0) {
      throw std::runtime_error("no store evicted anything");
    }
    return concat(std::exchange(evictions_, 0),
                  " entries evicted; the most processor time in a store: ",
                  rounded(std::exchange(worst_processor_time_, 0)), " ms");
  }

private:
  test::Scratch scratch_;
  std::string root_ = scratch_ / "cache";
  Store store_{root_, StoreAccess::Writable};
  int count_;
  int next_;
  std::uint64_t limit_;
  std::uint64_t evictions_ = 0;
  double worst_processor_time_ = 0;
};

} // namespace

void measure_eviction(Report& report, const Effort& effort) {
  constexpr int few = 100;
  FullCache small(few);
  FullCache large(effort.size(100'000, 300));

  const auto hitting = [](const FullCache& cache) {
    // The first hit on an old entry dates it.
    cache.time_hits(few);
    return Contender{cache.name(), [&cache] { return cache.time_hits(few); }};
  };
  const Table hits{"A hit in the store, on the same 100 entries of 12 KB", "us",
                   take_turns(effort.rounds(501), {hitting(small), hitting(large)})};
  report.add(hits);
  report.target("the large cache against the small",
                ratios(hits.last(), hits.rows.front()).median(), Bound::AtMost, 1.1, "x");

  const auto compare_stores = [&](std::string_view situation) {
    const auto storing = [](FullCache& cache) {
      return Contender{cache.name(), [&cache] { return cache.time_store(); }};
    };
    const Table stores{concat("A store of 12 KB at the size limit", situation), "ms",
                       take_turns(effort.size(2000, 20), {storing(small), storing(large)})};
    report.add(stores);
    report.target("the worst in the large cache", stores.last().quantile(1), Bound::Below, 20,
                  " ms");
    Report::remark(large.take_account());
  };
  compare_stores("");
  large.use_all();
  compare_stores(", after hits on all entries");
  large.lose_table();
  compare_stores(", after the table of usage was deleted");
}

} // namespace syclcache::benchmark
